"""Getting a dataset: from corpus files, from sentences in memory, or from a feature store."""

import logging
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from memm_mpi.corpus import CorpusReader, Source
from memm_mpi.corpus.reader import CorpusFile
from memm_mpi.corpus.shard import Shard
from memm_mpi.corpus.tagged import Tagged, are_characters
from memm_mpi.dataset import Dataset, Origin
from memm_mpi.errors import InputError
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.settings import Settings
from memm_mpi.spool import IN_MEMORY, Scratch
from memm_mpi.storage.hdf5 import is_hdf5
from memm_mpi.tasks import Task
from memm_mpi.threads import Threads
from memm_mpi.training.config import Config, FromCorpus, FromStore, choose_task, resolve
from memm_mpi.training.data.evidence import no_known_label, require_evidence
from memm_mpi.training.data.extract import Extractor
from memm_mpi.training.data.scatter import scatter_files, scatter_sentences
from memm_mpi.training.data.split import hold_out
from memm_mpi.training.data.store_slice import read_store
from memm_mpi.training.initial_model import InitialModel
from memm_mpi.training.resumed import NEW_RUN, OldWays

_log = logging.getLogger(__name__)


class Text(NamedTuple):
    shard: Shard
    files: list[CorpusFile]


@dataclass
class Loader:
    settings: Settings
    init: InitialModel | None
    comm: Communicator
    threads: Threads
    scratch: Scratch = IN_MEMORY
    old_ways: OldWays = NEW_RUN
    folds_width: bool = False  # Whether a new tagger reads full-width ASCII as half-width.

    def load(self, corpus: Any, watched: Any = None) -> tuple[Config, Dataset]:
        """Only rank 0's `corpus` counts. `watched` is a corpus that stands in for `--dev`."""
        corpus, paths, has_store = self._look_at(corpus)
        if not has_store:
            task = choose_task(self.settings, self.init)
            config, dataset = self._from_text(self._read(corpus, paths, task), task)
        elif paths and len(paths) == 1:
            config, dataset = self._from_store(paths[0])
        else:
            raise InputError("a feature store cannot be combined with other corpora")
        dev = self.settings.dev or watched
        held_out = self.read(dev, dataset.schema.task) if self.comm.broadcast(bool(dev)) else None
        return config, self._completed(dataset, held_out)

    # The steps of `load`, for text that serves twice.

    def read(self, corpus: Any, task: Task) -> Text:
        corpus, paths, has_store = self._look_at(corpus)
        if has_store:
            raise InputError(f"--task {self.settings.task} needs a corpus, not a feature store")
        return self._read(corpus, paths, task)

    def extract(self, text: Text, task: Task, held_out: Text | None) -> tuple[Config, Dataset]:
        config, dataset = self._from_text(text, task)
        return config, self._completed(dataset, held_out)

    def _look_at(self, corpus: Any) -> tuple[Any, Sequence[Source] | None, bool]:
        """The corpus, its files if it is not sentences, and whether any is a feature store."""
        if self.comm.is_root and isinstance(corpus, Iterable) and not isinstance(corpus, str):
            corpus = list(corpus)  # It may hold paths or sentences, and looking must not use it up.
        paths = self.comm.from_root(lambda: _paths_in(corpus))
        return corpus, paths, self.comm.from_root(lambda: any(map(is_hdf5, paths or [])))

    def _read(self, corpus: Any, paths: Sequence[Source] | None, task: Task) -> Text:
        if paths:
            return self._read_files(paths, task)
        return Text(*scatter_sentences(corpus, task, self.comm, self.scratch))

    def _from_text(self, text: Text, task: Task) -> tuple[Config, Dataset]:
        comm, (shard, files) = self.comm, text
        tags = set().union(*comm.allgather(shard.tags))
        if not tags:
            raise no_known_label("training", task)
        tokens = sum(comm.allgather(shard.token_count))
        old, settings = self.old_ways, self.settings
        is_default_tagger = task.name == "tag" and settings.templates in (None, "default")
        may_differ_for_characters = not (self.init or old.no_character_defaults)
        source = FromCorpus(
            task,
            self._width(shard),
            tags,
            files[0]["form"],
            old.sentence_folds,
            self.folds_width,
            tokens,
            of_characters=(
                is_default_tagger and may_differ_for_characters and self._holds_characters(shard)
            ),
            drops_margin=is_default_tagger and old.no_margin,
        )
        config = comm.from_root(lambda: resolve(self.settings, self.init, source))

        held_out = None
        if fraction := config.features.dev_fraction:
            shard, held_out = comm.each(partial(hold_out, shard, fraction, self.scratch))
        origin = Origin(files, [], shard.total, sum(comm.allgather(shard.token_count)))
        extractor = Extractor(comm, self.threads, self.scratch)
        schema, train = extractor.learn_and_extract(config.schema, shard, old.sentence_folds)
        dataset = Dataset(schema, origin, config.features, train)
        return config, dataset if held_out is None else extractor.with_held_out(dataset, held_out)

    def _from_store(self, path: Source) -> tuple[Config, Dataset]:
        comm = self.comm
        dataset = read_store(path, comm, self.scratch)
        source = FromStore(path, dataset.schema, dataset.options)
        config = comm.from_root(lambda: resolve(self.settings, self.init, source))
        _log.info("Read the feature store %s.", path)
        return config, dataset

    def _completed(self, dataset: Dataset, held_out: Text | None) -> Dataset:
        if held_out:
            dataset = self._with_dev_file(dataset, *held_out)
        require_evidence(dataset, self.comm)
        return dataset

    def _with_dev_file(self, dataset: Dataset, shard: Shard, files: list[CorpusFile]) -> Dataset:
        if self._width(shard) != dataset.schema.columns.width:
            raise InputError(f"{self.settings.dev} has other columns than the training corpus")
        dataset = replace(dataset, origin=replace(dataset.origin, dev_files=files))
        return Extractor(self.comm, self.threads, self.scratch).with_held_out(dataset, shard)

    def _read_files(self, paths: Sequence[Source], task: Task) -> Text:
        format = task.format_of_files(self.settings.format)
        encoding = self.settings.encoding or "utf-8"
        reader = CorpusReader(
            paths, needs_tags=task.needs_tags, format=format, encoding=encoding, allow_unknown=True
        )
        shard, files = scatter_files(
            reader, task, self.comm, self.threads, self.scratch, self.old_ways.sha256
        )
        for file in files:
            _log.info("Read %s as %s.", file["name"], file["form"])
        return Text(shard, files)

    def _holds_characters(self, shard: Shard) -> bool:
        def distinct_tokens() -> set[str]:
            tokens: set[str] = set()
            for piece in shard:
                assert isinstance(piece.sentences, Tagged)
                tokens.update(piece.sentences.columns[0])
            return tokens

        by_rank = self.comm.gather(self.comm.each(distinct_tokens))
        return self.comm.from_root(lambda: are_characters(set().union(*by_rank)))

    def _width(self, shard: Shard) -> int:
        return max(self.comm.allgather(shard.width))  # An empty shard cannot tell.


def _paths_in(corpus: Any) -> Sequence[Source] | None:
    """The corpus's files, or None if it is sentences."""
    if isinstance(corpus, str | os.PathLike):
        return [corpus]
    is_listed = isinstance(corpus, list) and corpus
    is_paths = is_listed and all(isinstance(item, str | os.PathLike) for item in corpus)
    return corpus if is_paths else None
