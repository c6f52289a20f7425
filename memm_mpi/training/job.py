"""A training job from start to finish. Every rank runs all of it."""

import logging
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from threading import Event
from typing import Any

import numpy as np

from memm_mpi.arrays import I64x2
from memm_mpi.atomic import check_writable
from memm_mpi.corpus.labels import LabelSet
from memm_mpi.dataset import Dataset
from memm_mpi.errors import InputError
from memm_mpi.model import Model, as_model
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.parallel.resources import fair_threads, release_free_memory
from memm_mpi.settings import File, Settings
from memm_mpi.spool import Scratch
from memm_mpi.threads import Threads
from memm_mpi.training.clock import Clock
from memm_mpi.training.config import Config
from memm_mpi.training.data.load import Loader
from memm_mpi.training.data.scatter import Parse
from memm_mpi.training.data.store import write_store
from memm_mpi.training.finish import SpreadModel
from memm_mpi.training.initial_model import InitialModel, load_initial_model
from memm_mpi.training.objective.objective import Objective
from memm_mpi.training.optimise.checkpoints import check_destination
from memm_mpi.training.optimise.minimise import minimise
from memm_mpi.training.optimise.stopping import Monitor, Progress
from memm_mpi.training.optimise.validation import Validation
from memm_mpi.training.pos import Stage, load_both
from memm_mpi.training.record import describe_run
from memm_mpi.training.resumed import old_ways_of
from memm_mpi.training.room import require_room_for_model
from memm_mpi.training.setup import set_up
from memm_mpi.training.transitions import settle_transitions
from memm_mpi.training.warm_start import WarmStart

Corpus = File | Iterable[File] | Iterable[Sequence[str]] | Iterable[Sequence[Sequence[Any]]]

_log = logging.getLogger(__name__)


@dataclass
class Job:
    settings: Settings
    comm: Communicator
    progress: Callable[[Progress], object] | None = None
    interruption: Event = field(default_factory=Event)  # Set on any rank, it means save and stop.
    watched: Parse | None = None  # Rank 0's is scored as `--dev` is, but decides nothing.

    def featurize(self, corpus: Corpus, path: File) -> Dataset:
        if self.settings.task == "pos":
            raise InputError("featurize takes no --task pos: train on the corpus itself")
        self.comm.from_root(lambda: check_writable(path))
        with self._threads() as threads, Scratch(self.settings.scratch) as scratch:
            loader = Loader(self.settings, self._init(), self.comm, threads, scratch)
            _, dataset = loader.load(corpus)
            write_store(dataset, path, self.comm)
        return dataset

    def train(self, corpus: Corpus | Parse) -> Model | None:
        """The model on rank 0, and None elsewhere."""
        return self._train(corpus, None).assemble()

    def train_into(self, corpus: Corpus, path: File) -> Model:
        """Write the model, whose tables no rank ever holds whole. Returns all but those."""
        self.comm.from_root(lambda: check_writable(path))
        model = self._train(corpus, path)
        model.save(path)
        return model.outline

    def _train(self, corpus: Corpus | Parse, path: File | None) -> SpreadModel:
        clock = Clock()
        self.comm.from_root(self._check_checkpoints)
        old_ways, init = self.comm.from_root(lambda: old_ways_of(self.settings)), self._init()
        with self._threads() as threads, Scratch(self.settings.scratch) as scratch:
            loader = Loader(self.settings, init, self.comm, threads, scratch, old_ways)
            if self.settings.task == "pos":
                stages = load_both(loader, corpus)
            else:
                stages = [(*loader.load(corpus, self.watched), init)]
            model, tagger = self._fit(stages.pop(0), path, threads, clock)(), None
            if stages:
                tagger = self._fit(stages.pop(), None, threads, Clock())().assemble()
            elif init and init.tagger:
                _log.info("The tagger is kept as it was. --task pos would fine-tune it too.")
                tagger = as_model(init.tagger)
        model.outline = replace(model.outline, tagger=tagger)
        return model

    def _fit(
        self, stage: Stage, path: File | None, threads: Threads, clock: Clock
    ) -> Callable[[], SpreadModel]:
        """Putting the rows in order takes room, and so is left until all else here is freed."""
        comm, (config, dataset, init) = self.comm, stage
        release_free_memory()
        objective, counts = set_up(config, dataset, init, comm, threads, clock)
        parameters, schema = objective.parameters, dataset.schema
        partition, warm_start = parameters.partition, WarmStart(init, schema) if init else None
        release_free_memory()
        has_dev = dataset.dev is not None
        require_room_for_model(schema, partition, warm_start, path, config.checkpoint, has_dev)
        monitor = self._monitor(config, dataset, objective, counts, threads, clock)
        self._announce(dataset, len(parameters.x), threads)

        clock.switch("optimiser")
        origin = dataset.origin
        reason = minimise(objective, config, origin, monitor, threads, self.interruption)
        if monitor.best_x is not None:
            parameters.x[:] = monitor.best_x
        parameters.update_ghosts()
        record = describe_run(config, origin, objective, monitor, threads.count, clock)

        transitions = settle_transitions(schema, counts, parameters.transitions())
        temperature = schema.task.temperature(schema.templates, config.model_type)
        record["stopped"] = reason
        if init:
            record |= init.lineage
        outline = Model(schema, config.model_type, [], transitions, temperature, record)
        return partial(
            SpreadModel, outline, partition, parameters.weights, warm_start, prune=config.l1 > 0
        )

    def _threads(self) -> Threads:
        fair = fair_threads(self.comm)
        return Threads(self.settings.threads or fair)

    def _init(self) -> InitialModel | None:
        path = self.settings.init
        return load_initial_model(path, self.comm) if path else None

    def _check_checkpoints(self) -> None:
        for path in filter(None, (self.settings.checkpoint, self.settings.tagger_checkpoint)):
            check_destination(path)

    def _monitor(
        self,
        config: Config,
        dataset: Dataset,
        objective: Objective,
        counts: I64x2,
        threads: Threads,
        clock: Clock,
    ) -> Monitor:
        score = None
        if dataset.dev:
            dev = objective.parameters.place(dataset.dev, threads)
            labels = LabelSet((*dataset.schema.tags, *dataset.unseen_tags))
            score = Validation(config, objective, dev, labels, counts, clock).score
        report = self.progress if self.comm.is_root else None
        decides = not self.comm.broadcast(self.watched is not None)
        return Monitor(objective.parameters.x, config.tol, config.max_iter, score, report, decides)

    def _announce(self, dataset: Dataset, owned_weights: int, threads: Threads) -> None:
        (weights,) = self.comm.allreduce(np.array([owned_weights], float))
        _log.info(
            f"Training {int(weights):,} weights on {dataset.origin.sentences:,} sentences"
            f" ({dataset.origin.tokens:,} {dataset.schema.task.unit}); ranks: {self.comm.size},"
            f" threads each: {threads.count}."
        )
