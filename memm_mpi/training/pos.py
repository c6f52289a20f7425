"""`--task pos` is two ordinary trainings on one corpus: the segmenter's, and then the tagger's."""

import logging
from dataclasses import replace
from typing import Any

from memm_mpi.dataset import Dataset
from memm_mpi.errors import InputError
from memm_mpi.settings import Settings, flag
from memm_mpi.tasks import TASKS
from memm_mpi.training.config import Config
from memm_mpi.training.data.load import Loader, Text
from memm_mpi.training.data.words import without_tags
from memm_mpi.training.initial_model import InitialModel
from memm_mpi.training.resumed import NEW_RUN

Stage = tuple[Config, Dataset, InitialModel | None]

_NO_TAG = "_"  # As CoNLL-U writes it.
_log = logging.getLogger(__name__)


def load_both(loader: Loader, corpus: Any) -> list[Stage]:
    """Both are settled before either is trained, so that no mistake comes to light late."""
    settings, init, comm = loader.settings, loader.init, loader.comm
    if init and init.schema.task.needs_tags:
        raise InputError(f"--task pos cannot start from {settings.init}, which does not cut text")
    tagged = loader.read(corpus, TASKS["tag"])
    held_out = loader.read(settings.dev, TASKS["tag"]) if settings.dev else None
    for text in filter(None, (tagged, held_out)):
        _require_tagged_words(text, loader)
    for name in "templates", "lexicon":
        if getattr(settings, name):
            _log.info("%s is for the segmenter, and does not shape the tagger.", flag(name))

    def words(text: Text) -> Text:
        return Text(without_tags(text.shard, comm, loader.scratch), text.files)

    cutting = replace(loader, settings=replace(settings, task="segment"))
    config, dataset = cutting.extract(words(tagged), TASKS["segment"], held_out and words(held_out))
    old_tagger = init.spread_tagger() if init else None
    for_tagger = _tagger_settings(settings, old_tagger, dataset.schema.columns.folds_traditional)
    tagging = replace(
        loader, settings=for_tagger, init=old_tagger, old_ways=NEW_RUN, folds_width=True
    )
    return [(config, dataset, init), (*tagging.extract(tagged, TASKS["tag"], held_out), old_tagger)]


def _tagger_settings(settings: Settings, old: InitialModel | None, folds: bool) -> Settings:
    """A new tagger reads characters as its segmenter does."""
    return replace(
        settings,
        task="tag",
        templates=None if old else "pos",
        lexicon=(),
        fold_traditional=folds and not old,
        checkpoint=settings.tagger_checkpoint,
    )


def _require_tagged_words(text: Text, loader: Loader) -> None:
    names = ", ".join(file["name"] for file in text.files)
    if (width := max(loader.comm.allgather(text.shard.width))) != 1:
        raise InputError(
            f"{names}: --task pos takes a word and its tag, and here are {width + 1} columns"
        )
    if set().union(*loader.comm.allgather(text.shard.tags)) <= {_NO_TAG}:
        raise InputError(f"{names}: no tags found; --task pos needs words with their tags")
