"""One configuration, resolved from the flags, the templates, the feature store and `--init`."""

import codecs
import hashlib
import logging
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

from memm_mpi import limits
from memm_mpi.corpus.labels import LabelSet
from memm_mpi.dataset import FeatureOptions
from memm_mpi.errors import InputError
from memm_mpi.features.columns import Columns
from memm_mpi.features.template_files import format_templates, read_templates, without_tol
from memm_mpi.features.templates import TemplateSet
from memm_mpi.schema import Schema
from memm_mpi.settings import File, Settings, flag
from memm_mpi.tasks import TASKS, Task
from memm_mpi.training.initial_model import InitialModel
from memm_mpi.training.lexicons import fit_to_lexicon, read_lexicons

_MOST_TAGS_FOR_ALL_PAIRS = 8
_MOST_TAGS_BY_CHARACTERS = 10_000_000  # On little text all pairs gain the most, and cost little.
_LOOSEST_TOL_FOR_L1 = 0.002  # Weights go on reaching zero long after accuracy has settled.
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Config:
    """Nothing here is left to a default."""

    schema: Schema  # Its columns have yet to see the corpus, unless that is a store.
    features: FeatureOptions
    model_type: str
    l2: float
    l1: float
    tol: float
    max_iter: int
    optimizer: str
    partition: str
    checkpoint: File | None
    checkpoint_every: float
    resume: bool


class FromCorpus(NamedTuple):
    task: Task
    width: int
    tags: set[str]
    format: str
    sentence_folds: bool
    folds_width: bool
    tokens: int
    of_characters: bool  # Whether a tagger is to get the defaults for characters.
    drops_margin: bool  # Whether it is to do without their margin, as its checkpoint did.


class FromStore(NamedTuple):
    path: File
    schema: Schema
    features: FeatureOptions

    @property
    def task(self) -> Task:
        return self.schema.task


def choose_task(settings: Settings, init: InitialModel | None) -> Task:
    """This much must be settled before a corpus can be read."""
    if not init:
        return TASKS[settings.task or "segment"]
    task = init.schema.task
    task.format_of_files(settings.format)  # It may have implied the task, so it is blamed first.
    if settings.task not in (None, task.name):
        raise InputError(f"--task {settings.task} differs from the task of {settings.init}")
    if task.needs_tags and not settings.task:
        _log.info("%s is a tagger, so the task is %s.", settings.init, task.name)
    return task


def resolve(
    settings: Settings, init: InitialModel | None, source: FromCorpus | FromStore
) -> Config:
    """A flag outranks the `init` model, and that the templates and the task's defaults.

    What a store or the `init` model has fixed cannot be changed, and a flag that tries is refused.
    """
    _refuse_idle_flags(settings, source.task, init)
    if isinstance(source, FromStore):
        _check_against_store(settings, init, source)
        schema, features = source.schema, source.features
    else:
        schema = _schema(settings, init, source)
        features = _features(settings, init, source, schema)

    templates = schema.templates
    model_type = settings.model_type or (
        init.model_type if init else schema.task.default_model_type
    )
    if templates.transitions == "none":
        model_type = "factored"  # Without transitions, all types are one and the same.
    for name, value in ("model_type", model_type), ("pairs", features.pairs):
        if init and value != getattr(init, name):
            raise InputError(f"{flag(name)} must be {getattr(init, name)}, as in the --init model")
    return Config(
        schema,
        features,
        model_type,
        l2=templates.l2 if settings.l2 is None else settings.l2,
        l1=settings.l1,
        tol=_tol(settings, templates),
        max_iter=settings.max_iter,
        optimizer=settings.optimizer,
        partition=settings.partition,
        checkpoint=settings.checkpoint,
        checkpoint_every=settings.checkpoint_every,
        resume=settings.resume,
    )


def _refuse_idle_flags(settings: Settings, task: Task, init: InitialModel | None) -> None:
    """Attributes and templates each have flags that mean nothing to the other."""
    if task.columns.has_bags and (settings.templates not in (None, "default") or settings.lexicon):
        raise InputError("ready-made attributes take no --templates or --lexicon")
    if not task.columns.has_bags and (settings.min_freq is not None or settings.all_transitions):
        raise InputError("--min-freq and --all-transitions are only for ready-made attributes")
    if init and settings.min_freq is not None:
        raise InputError("--min-freq cannot drop weights of the --init model: leave it out")


def _tol(settings: Settings, templates: TemplateSet) -> float:
    if settings.tol is not None:
        return settings.tol
    return min(templates.tol, _LOOSEST_TOL_FOR_L1) if settings.l1 else templates.tol


def _schema(settings: Settings, init: InitialModel | None, corpus: FromCorpus) -> Schema:
    task = corpus.task
    columns = init.schema.columns if init else task.columns.blank(corpus.width)
    if columns.width != corpus.width:
        raise InputError(f"the corpus has other columns than {settings.init} was trained on")
    if corpus.folds_width and not init:
        columns = columns.with_width_folded()
    if corpus.of_characters:
        columns = columns.for_characters()
    if settings.fold_traditional and not columns.folds_traditional:
        if init:  # Its weights are for characters that folding would hide.
            raise InputError(
                f"--fold-traditional cannot be added to {settings.init}, trained without it"
            )
        columns = columns.with_traditional_folded()
    labels = _labels(corpus, init)
    if settings.lexicon:
        listed = read_lexicons(settings.lexicon, columns.listed, task, labels)
        columns = columns.with_lexicon(listed)
    templates = _templates(settings, task, columns, init.schema.templates if init else None)
    if corpus.drops_margin:
        templates = replace(templates, margin=0.0)
    return Schema(task, columns, templates, labels)


def _templates(
    settings: Settings, task: Task, columns: Columns, earlier: TemplateSet | None
) -> TemplateSet:
    if settings.templates is None and earlier:
        templates = earlier
    elif settings.templates in (None, "default"):
        templates = task.default_templates(columns)
    else:
        templates = read_templates(settings.templates or "", columns.proper_name)
    return fit_to_lexicon(templates, task, columns)


def _labels(corpus: FromCorpus, init: InitialModel | None) -> LabelSet:
    if any("\n" in tag for tag in corpus.tags):
        raise InputError("a token or tag may not hold a line break")
    if len(corpus.tags) > limits.TAGS:
        place = "first field" if corpus.task.columns.has_bags else "last column"
        raise InputError(
            f"the corpus has {len(corpus.tags):,} tags and the limit is {limits.TAGS}."
            f" Is the tag the {place}?"
        )
    if not init:
        return LabelSet(corpus.task.labels or tuple(sorted(corpus.tags)))
    if new := sorted(corpus.tags.difference(init.schema.tags)):
        raise InputError(f"--init cannot add tags, and the model lacks {', '.join(new[:5])}")
    return init.schema.labels


def _features(
    settings: Settings, init: InitialModel | None, corpus: FromCorpus, schema: Schema
) -> FeatureOptions:
    has_folds = schema.columns.uses_folds(schema.templates.columns) and not corpus.sentence_folds
    defaults = FeatureOptions(
        min_count=1,
        pairs=init.pairs if init else _default_pairs(corpus, schema),
        format=corpus.format,
        encoding="utf-8",
        dev_fraction=0.0,
        init=None,
        task=schema.task.name,
        lexicon=_checksum_of_lexicon(schema.columns),
        templates=format_templates(schema.templates),
        folds="characters" if has_folds else None,
        fold_traditional=schema.columns.folds_traditional,
    )
    return _with_flags(defaults, settings, init)


def _default_pairs(corpus: FromCorpus, schema: Schema) -> str:
    if schema.columns.has_bags:  # As in CRFsuite.
        return "observed"
    tags = len(schema.tags)
    is_little_text = corpus.of_characters and tags * corpus.tokens <= _MOST_TAGS_BY_CHARACTERS
    return "all" if tags <= _MOST_TAGS_FOR_ALL_PAIRS or is_little_text else "observed"


def _with_flags(
    options: FeatureOptions, settings: Settings, init: InitialModel | None
) -> FeatureOptions:
    encoding = settings.encoding or options.encoding
    with suppress(LookupError):
        encoding = codecs.lookup(encoding).name
    return replace(
        options,
        min_count=settings.min_count or options.min_count,
        pairs=settings.pairs or options.pairs,
        format=settings.format or options.format,
        encoding=encoding,
        dev_fraction=settings.dev_fraction or options.dev_fraction,
        init=init.checksum if init else options.init,
        task=settings.task or options.task,
        fold_traditional=settings.fold_traditional or options.fold_traditional,
        min_freq=options.min_freq if settings.min_freq is None else settings.min_freq,
        all_transitions=settings.all_transitions or options.all_transitions,
    )


def _check_against_store(settings: Settings, init: InitialModel | None, store: FromStore) -> None:
    if store.features.init and not init:
        raise InputError(
            f"the feature store {store.path} was made with --init: give that model again"
        )
    asked, schema = _with_flags(store.features, settings, init), store.schema
    if asked.task == store.features.task and (settings.templates or settings.lexicon):
        columns = schema.columns
        if settings.lexicon:
            earlier = init.schema.columns.listed if init else Columns.listed
            listed = read_lexicons(settings.lexicon, earlier, schema.task, schema.labels)
            columns = columns.with_lexicon(listed)
        named = _templates(settings, schema.task, columns, schema.templates)
        if settings.templates == "default":  # The first release's had no margin for taggers.
            named = replace(named, margin=schema.templates.margin)
        templates = format_templates(named)
        asked = replace(asked, lexicon=_checksum_of_lexicon(columns))
        if without_tol(templates) != without_tol(asked.templates):
            asked = replace(asked, templates=templates)
    for name in (each.name for each in fields(FeatureOptions)):
        if getattr(asked, name) != getattr(store.features, name):
            raise InputError(
                f"{flag(name)} differs from what the feature store {store.path} was made with:"
                " leave the flag out, or featurize again"
            )


def _checksum_of_lexicon(columns: Columns) -> str | None:
    listed = columns.listed
    words, types = (
        "\n".join(lines).encode("utf-8", "surrogatepass") for lines in (listed.words, listed.types)
    )
    return _checksum([words, listed.counts.data, types]) if words else None


def _checksum(pieces: Iterable[Any]) -> str:
    digest = hashlib.sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()
