"""Getting a dataset: from corpus files, from sentences in memory, or from a feature store."""

import codecs
import hashlib
import logging
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from memm_mpi.corpus import BMES, CorpusReader, Source, Tagged
from memm_mpi.errors import InputError
from memm_mpi.features.dataset import Dataset
from memm_mpi.features.lexicon import WordList
from memm_mpi.features.schema import Schema, column_namer
from memm_mpi.features.template_files import format_templates, parse_templates, read_templates
from memm_mpi.features.templates import TemplateSet
from memm_mpi.features.text_columns import KNOWN, LISTED
from memm_mpi.features.token_columns import default_templates
from memm_mpi.model import Model
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.settings import Settings, flag
from memm_mpi.storage.feature_store import read_store
from memm_mpi.storage.hdf5 import is_hdf5
from memm_mpi.threads import Threads
from memm_mpi.training.data.extract import extract_examples, learn_and_extract, unseen_tags
from memm_mpi.training.data.scatter import Shard, paths_in, scatter_files, scatter_sentences
from memm_mpi.training.data.vocabulary import read_lexicons

_MOST_TAGS_FOR_ALL_PAIRS = 8
_log = logging.getLogger(__name__)


@dataclass
class Preparation:
    settings: Settings
    init: Model | None
    comm: Communicator
    threads: Threads
    sentence_folds: bool = False

    def dataset(self, corpus: Any) -> Dataset:
        """Only rank 0's `corpus` counts."""
        corpus = self._listed(corpus)
        paths = self.comm.from_root(lambda: paths_in(corpus))
        if not self.comm.from_root(lambda: any(map(is_hdf5, paths or []))):
            return self._from_corpus(corpus)
        if not paths or len(paths) > 1:
            raise InputError("a feature store cannot be combined with other corpora")
        return self._from_store(paths[0])

    def _listed(self, corpus: Any) -> Any:
        """A generator may hold paths or sentences, and looking must not use it up."""
        is_many = isinstance(corpus, Iterable) and not isinstance(corpus, str)
        return list(corpus) if is_many and self.comm.is_root else corpus

    def _from_corpus(self, corpus: Any) -> Dataset:
        settings, comm = self.settings, self.comm
        task = settings.task or (self.init.schema.task if self.init else "segment")
        if self.init and task != self.init.schema.task:
            raise InputError(f"--task {task} differs from the task of {settings.init}")
        if task == "tag" and not settings.task:
            _log.info("%s is a tagger, so the task is tag.", settings.init)
        shard, files = self._scatter(corpus, task)
        schema = self._schema(task, self._width(shard))
        held_out = None
        if settings.dev_fraction:
            shard, held_out = self._hold_out(shard, settings.dev_fraction)
        schema, train = learn_and_extract(schema, shard, comm, self.threads, self.sentence_folds)

        sentences, tokens = comm.allreduce(
            np.array([len(train.lengths), train.lengths.sum()], float)
        )
        origin = {
            "files": files,
            "dev_files": [],
            "sentences": int(sentences),
            "tokens": int(tokens),
        }
        pairs = "all" if len(schema.tags) <= _MOST_TAGS_FOR_ALL_PAIRS else "observed"
        defaults = {
            "min_count": 1,
            "pairs": self.init.training["settings"]["pairs"] if self.init else pairs,
            "format": files[0]["form"],
            "encoding": "utf-8",
            "dev_fraction": 0.0,
            "init": None,
        }
        options = defaults | self._given() | _shape_of(schema)
        reads_words = any(name.startswith((KNOWN, LISTED)) for name in schema.templates.columns)
        if reads_words and not self.sentence_folds:
            options["folds"] = "characters"
        dataset = Dataset(schema, train, None, origin, options, [])
        return self._with_dev(dataset, held_out) if held_out else self._with_dev_file(dataset)

    def _from_store(self, path: Source) -> Dataset:
        comm = self.comm
        dataset = comm.each(lambda: read_store(path, comm.rank, comm.size))
        if dataset.options["init"] and not self.init:
            raise InputError(
                f"the feature store {path} was made with --init: give that model again"
            )
        given = self._given()
        if self.settings.task not in (None, dataset.schema.task):
            given["task"] = self.settings.task
        elif self.settings.templates or self.settings.lexicon:
            schema = self._schema(dataset.schema.task, dataset.schema.width, dataset.schema)
            given |= _shape_of(schema)
        for name, value in given.items():
            if value != dataset.options[name]:
                raise InputError(
                    f"{flag(name)} differs from what the feature store {path} was made with:"
                    " leave the flag out, or featurize again"
                )
        _log.info("Read the feature store %s.", path)
        return self._with_dev_file(dataset)

    def _given(self) -> dict[str, Any]:
        """The simple options that shape features, where the caller gave them."""
        names = ("min_count", "pairs", "format", "encoding", "dev_fraction")
        given = {name: value for name in names if (value := getattr(self.settings, name))}
        with suppress(LookupError):
            given["encoding"] = codecs.lookup(given["encoding"]).name
        if self.init:
            given["init"] = _checksum(table.weights.data for table in self.init.tables)
        return given

    def _scatter(self, corpus: Any, task: str) -> tuple[Shard, list[dict[str, str]]]:
        paths = self.comm.from_root(lambda: paths_in(corpus))
        if paths is None:
            return scatter_sentences(corpus, task, self.comm)
        encoding = self.settings.encoding or "utf-8"
        reader = CorpusReader(
            paths, needs_tags=task == "tag", format=self.settings.format, encoding=encoding
        )
        shard, files = scatter_files(reader, self.comm, self.threads)
        for file in files:
            _log.info("Read %s as %s.", file["name"], file["form"])
        return shard, files

    def _width(self, shard: Shard) -> int:
        sentences = shard.sentences
        return (
            max(self.comm.allgather(len(sentences.columns))) if isinstance(sentences, Tagged) else 1
        )

    def _hold_out(self, shard: Shard, fraction: float) -> tuple[Shard, Shard]:
        """The end of each tenth of the corpus: whole passages, yet from all parts of it."""
        held = round(fraction * shard.total)
        if not 0 < held < shard.total:
            raise InputError(f"--dev-fraction {fraction} cannot split {shard.total} sentences")
        edges = np.arange(11)
        held_so_far = held * edges // 10
        ends = held_so_far + (shard.total - held) * edges // 10
        tenth = np.searchsorted(ends, shard.sentence_ids, "right")
        from_end = ends[tenth] - shard.sentence_ids
        is_held = from_end <= np.diff(held_so_far)[tenth - 1]
        held_ids = held_so_far[tenth] - from_end
        kept = Shard(
            shard.sentences, shard.sentence_ids - held_so_far[tenth - 1], shard.total - held
        )
        return kept.select(~is_held), Shard(shard.sentences, held_ids, held).select(is_held)

    def _with_dev_file(self, dataset: Dataset) -> Dataset:
        if not self.settings.dev:
            return dataset
        shard, files = self._scatter(self.settings.dev, dataset.schema.task)
        if self._width(shard) != dataset.schema.width:
            raise InputError(f"{self.settings.dev} has other columns than the training corpus")
        return self._with_dev(replace(dataset, origin=dataset.origin | {"dev_files": files}), shard)

    def _with_dev(self, dataset: Dataset, shard: Shard) -> Dataset:
        unseen = unseen_tags(dataset.schema, shard, self.comm)
        dev = extract_examples(dataset.schema, shard, self.threads, unseen)
        return replace(dataset, dev=dev, unseen_tags=unseen)

    def _schema(self, task: str, width: int, stored: Schema | None = None) -> Schema:
        """The schema as the settings ask for it, before it has seen the corpus."""
        settings, earlier = self.settings, self.init.schema if self.init else None

        def build() -> Schema:
            if settings.lexicon and task == "tag":
                raise InputError("--lexicon is for segmentation; to tag, put it in a column")
            if earlier and earlier.width != width:
                raise InputError(
                    f"the corpus has other columns than {settings.init} was trained on"
                )
            listed = read_lexicons(settings.lexicon, earlier.listed if earlier else WordList())
            if stored and not settings.lexicon:
                listed = stored.listed
            templates = _fit_to_lexicon(self._templates(task, width, stored or earlier), listed)
            if earlier is None:
                tags = BMES if task == "segment" else ()
                return Schema(task, templates, tags, listed=listed, width=width)
            return replace(earlier, templates=templates, listed=listed)

        return self.comm.from_root(build)

    def _templates(self, task: str, width: int, fallback: Schema | None) -> TemplateSet:
        source, namer = self.settings.templates, column_namer(task, width)
        if source is None and fallback:
            return fallback.templates
        if source in (None, "default") and task == "tag":
            return parse_templates(enumerate(default_templates(width), 1), "default", namer)
        return read_templates(source or "default", namer)


def _fit_to_lexicon(templates: TemplateSet, listed: WordList) -> TemplateSet:
    """Drop the templates for outside lists if there is none. Borrow some if they are missing."""

    def split(source: TemplateSet, wanted: bool) -> tuple[Any, ...]:
        return tuple(each for each in source.templates if (LISTED in each.name) == wanted)

    plain, of_lists = split(templates, False), split(templates, True)
    if not listed.words:
        if not plain:
            raise InputError("every template reads an outside word list: give --lexicon")
        return replace(templates, templates=plain)
    if of_lists:
        return templates
    default = read_templates("default", column_namer("segment", 1))
    return replace(templates, templates=plain + split(default, True))


def _shape_of(schema: Schema) -> dict[str, Any]:
    words = "\n".join(schema.listed.words).encode("utf-8", "surrogatepass")
    return {
        "task": schema.task,
        "lexicon": _checksum([words, schema.listed.counts.data]) if words else None,
        "templates": format_templates(schema.templates),
    }


def _checksum(pieces: Iterable[bytes | memoryview]) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()
