"""A training job from start to finish. Every rank runs all of it."""

import logging
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from threading import Event
from time import monotonic
from typing import Any

import numpy as np

from memm_mpi import __version__
from memm_mpi.arrays import I64x2
from memm_mpi.atomic import check_writable
from memm_mpi.errors import Diverged, InputError, Interrupted, MemmError
from memm_mpi.features.dataset import Dataset
from memm_mpi.model import Model
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.parallel.resources import fair_threads
from memm_mpi.settings import OPTIONS, File, Settings, flag
from memm_mpi.threads import Threads
from memm_mpi.training.calibration import temperature_for
from memm_mpi.training.clock import PHASES, Clock
from memm_mpi.training.data.load import Preparation
from memm_mpi.training.data.store import write_store
from memm_mpi.training.finish import assemble_tables
from memm_mpi.training.objective.objective import Problem
from memm_mpi.training.optimise.checkpoints import (
    Checkpoints,
    check_destination,
    has_sentence_folds,
)
from memm_mpi.training.optimise.lbfgs import Lbfgs
from memm_mpi.training.optimise.stopping import Monitor, Progress
from memm_mpi.training.optimise.validation import held_out_score
from memm_mpi.training.transitions import settle_transitions

Corpus = File | Iterable[File] | Iterable[Sequence[str]] | Iterable[Sequence[Sequence[str]]]

_NO_LOWER_POINT = "converged, as no lower point can be found at this precision"
_log = logging.getLogger(__name__)


def train(
    corpus: Corpus,
    *,
    comm: Any = None,
    progress: Callable[[Progress], object] | None = None,
    **options: Any,
) -> Model:
    """Train a model. `options` are the flags of `memm-mpi train`, such as `max_iter=50`.

    `corpus` is a path, several paths, or sentences: lists of words or, with `task="tag"`, of rows
    that end in their tag. With `comm`, an mpi4py communicator, all its ranks must call this; the
    corpus is rank 0's, `progress` is called there, and every rank gets the model.
    """
    with _communicator_of(comm) as comm, comm.guard():
        if unknown := options.keys() - OPTIONS.keys():
            raise TypeError(f"train() got an unexpected keyword argument {min(unknown)!r}")
        model = comm.broadcast(Job(Settings(**options), comm, progress).train(corpus))
    assert model is not None
    return model


@contextmanager
def _communicator_of(comm: Any) -> Iterator[Communicator]:
    if comm is None:
        yield Communicator()
    else:
        from memm_mpi.parallel.mpi import MpiCommunicator

        with closing(MpiCommunicator(comm)) as comm:
            yield comm


@dataclass
class Job:
    settings: Settings
    comm: Communicator
    progress: Callable[[Progress], object] | None = None
    interruption: Event = field(default_factory=Event)  # Set on any rank, it means save and stop.

    def featurize(self, corpus: Corpus, path: File) -> Dataset:
        self.comm.from_root(lambda: check_writable(path))
        with self._threads() as threads:
            dataset = Preparation(self.settings, self._init(), self.comm, threads).dataset(corpus)
        write_store(dataset, path, self.comm)
        return dataset

    def train(self, corpus: Corpus) -> Model | None:
        """The model on rank 0, and None elsewhere."""
        settings, comm, clock = self.settings, self.comm, Clock()
        sentence_folds = False
        if checkpoint := settings.checkpoint:
            comm.from_root(lambda: check_destination(checkpoint))
            sentence_folds = settings.resume and comm.from_root(
                lambda: has_sentence_folds(checkpoint)
            )
        init = self._init()
        with self._threads() as threads:
            dataset = Preparation(settings, init, comm, threads, sentence_folds).dataset(corpus)
            choices = dataset.options | self._objective(dataset, init)
            sharded = settings.partition == "sharded"
            problem = Problem(
                dataset, init, choices["model_type"], choices["l2"], sharded, comm, threads, clock
            )
            counts = problem.transition_counts.astype(np.int64)
            counts += init.transitions.counts if init else 0
            monitor = self._monitor(problem, counts, clock)
            self._announce(dataset, problem, threads)

            clock.switch("optimiser")
            if settings.optimizer == "scipy":
                reason = self._minimise_with_scipy(problem, monitor)
            else:
                reason = self._minimise(problem, monitor, threads, _identity(dataset, choices))
            if monitor.best_x is not None:
                problem.x[:] = monitor.best_x
            problem.update_ghosts()
            record = self._record(dataset, choices, problem, monitor, threads, clock)

        schema, partition, weights = dataset.schema, problem.partition, problem.weights
        transitions = settle_transitions(schema, counts, problem.transitions())
        del dataset, problem, monitor  # Make room for the whole model.
        tables = assemble_tables(schema, partition, weights, init, prune=settings.l1 > 0)
        if not comm.is_root:
            return None
        model_type, record["stopped"] = choices["model_type"], reason
        temperature = temperature_for(schema, model_type)
        return Model(schema, model_type, tables, transitions, temperature, record)

    def _threads(self) -> Threads:
        fair = fair_threads(self.comm)
        return Threads(self.settings.threads or fair)

    def _init(self) -> Model | None:
        path = self.settings.init
        return self.comm.from_root(lambda: Model.load(path)) if path else None

    def _objective(self, dataset: Dataset, init: Model | None) -> dict[str, Any]:
        settings, templates = self.settings, dataset.schema.templates
        usual = "factored" if dataset.schema.task == "segment" else "crf"
        model_type = settings.model_type or (init.model_type if init else usual)
        if templates.transitions == "none":
            model_type = "factored"  # Without transitions the three are one and the same.
        l2 = templates.l2 if settings.l2 is None else settings.l2
        chosen = {"model_type": model_type, "l2": l2, "l1": settings.l1}
        for name in ("model_type", "pairs"):
            if init and (dataset.options | chosen)[name] != (
                old := init.training["settings"][name]
            ):
                raise InputError(f"{flag(name)} must be {old}, as in the --init model")
        return chosen

    def _monitor(self, problem: Problem, counts: I64x2, clock: Clock) -> Monitor:
        def score_dev() -> tuple[float, float]:
            with clock.phase("objective"):
                return held_out_score(problem, counts)

        tol = problem.schema.templates.tol if self.settings.tol is None else self.settings.tol
        report = self.progress if self.comm.is_root else None
        score = score_dev if problem.dev else None
        return Monitor(problem.x, tol, self.settings.max_iter, score, report)

    def _announce(self, dataset: Dataset, problem: Problem, threads: Threads) -> None:
        weights = int(self.comm.allreduce(np.array([len(problem.x)], float))[0])
        unit = "characters" if dataset.schema.task == "segment" else "tokens"
        _log.info(
            f"Training {weights:,} weights on {dataset.origin['sentences']:,} sentences"
            f" ({dataset.origin['tokens']:,} {unit}); ranks: {self.comm.size},"
            f" threads each: {threads.count}."
        )

    def _minimise(
        self, problem: Problem, monitor: Monitor, threads: Threads, identity: dict[str, Any]
    ) -> str:
        """Returns why it stopped."""
        settings = self.settings
        vectors = problem.x, problem.gradient, problem.scale
        optimiser = Lbfgs(*vectors, settings.l1, problem.evaluate, problem.allreduce, threads)
        checkpoints = None
        if settings.checkpoint:
            parts = optimiser, monitor, problem.partition
            checkpoints = Checkpoints(settings.checkpoint, identity, *parts)
        if not (checkpoints and settings.resume and checkpoints.restore()):
            optimiser.start()
        monitor.restart_timer()
        while not (reason := monitor.reason_to_stop()):
            if not optimiser.step():
                reason = _NO_LOWER_POINT
                break
            monitor.record(optimiser.value, optimiser.gradient_norm)
            if checkpoints:
                self._attend_to(checkpoints, problem, monitor)
        if checkpoints:
            try:
                checkpoints.save()  # So that a higher --max-iter or a tighter --tol can carry on.
            except MemmError as error:
                if self.comm.is_root:
                    warnings.warn(f"{error}. The model is finished without it", stacklevel=1)
        return reason

    def _attend_to(self, checkpoints: Checkpoints, problem: Problem, monitor: Monitor) -> None:
        is_due = monotonic() - checkpoints.last_saved >= self.settings.checkpoint_every
        is_due &= not monitor.reason_to_stop()
        due, interrupted = problem.allreduce(np.array([is_due, self.interruption.is_set()], float))
        if due or interrupted:
            checkpoints.save()
            monitor.restart_timer()
        if interrupted:
            raise Interrupted(
                f"Stopped by a signal after iteration {monitor.iterations}, and saved"
                f" {self.settings.checkpoint}. Run again with --resume to continue."
            )

    def _minimise_with_scipy(self, problem: Problem, monitor: Monitor) -> str:
        from memm_mpi.training.optimise.scipy_reference import minimise

        def finished(value: float, gradient_norm: float) -> bool:
            monitor.record(value, gradient_norm)
            return monitor.reason_to_stop() is not None

        minimise(problem, self.comm, finished)
        return monitor.reason_to_stop() or _NO_LOWER_POINT

    def _record(
        self,
        dataset: Dataset,
        choices: dict[str, Any],
        problem: Problem,
        monitor: Monitor,
        threads: Threads,
        clock: Clock,
    ) -> dict[str, Any]:
        kept, objectives = monitor.kept_iteration, monitor.history["objective"]
        objective = objectives[kept - 1] if kept else problem.evaluate()
        if not np.isfinite(objective):
            raise Diverged
        seconds = self.comm.allgather(clock.seconds)
        how = ("optimizer", "partition", "max_iter")
        settings = choices | {"tol": min(monitor.tol, sys.float_info.max)}  # JSON has no infinity.
        settings |= {name: getattr(self.settings, name) for name in how}
        return {
            "version": __version__,
            "corpus": dataset.origin,
            "settings": {name: value for name, value in settings.items() if name != "templates"},
            "objective": objective,
            "iterations": monitor.iterations,
            "kept_iteration": kept,
            "history": monitor.history,
            "ranks": self.comm.size,
            "threads": threads.count,
            "seconds": {phase: [round(rank[phase], 4) for rank in seconds] for phase in PHASES},
            "bytes_sent": self.comm.allgather(problem.partition.bytes_sent()),
        }


def _identity(dataset: Dataset, choices: dict[str, Any]) -> dict[str, Any]:
    """What a checkpoint must share with a run. Files count by their text, not by their names."""
    corpus, dev = (
        [file["sha256"] for file in dataset.origin[key]] for key in ("files", "dev_files")
    )
    return {"corpus": corpus, "dev": dev} | {k: v for k, v in choices.items() if k != "encoding"}
