"""One rank's part of a corpus, ready to train on. A feature store holds all the parts."""

from dataclasses import asdict, dataclass, field, fields
from typing import Any

from memm_mpi.corpus.reader import CorpusFile
from memm_mpi.features.examples import Examples
from memm_mpi.schema import Schema


@dataclass(frozen=True)
class Origin:
    files: list[CorpusFile]
    dev_files: list[CorpusFile]
    sentences: int
    tokens: int


@dataclass(frozen=True)
class FeatureOptions:
    """The settings that shaped the features. A file stands here as its checksum."""

    min_count: int
    pairs: str
    format: str
    encoding: str
    dev_fraction: float
    init: str | None
    task: str
    lexicon: str | None
    templates: list[str]
    folds: str | None = None  # None if no column depends on them, or if they are version 1's.
    fold_traditional: bool = False
    min_freq: float | None = None
    all_transitions: bool = False

    @property
    def is_sparse(self) -> bool:
        return self.pairs == "observed" or self.min_freq is not None

    def as_json(self) -> dict[str, Any]:
        """Later options are left out unless set, so that the first release's files still match."""
        unset = {each.name for each in fields(self) if getattr(self, each.name) is each.default}
        return {name: value for name, value in asdict(self).items() if name not in unset}


@dataclass
class Dataset:
    """All but the examples describes the whole corpus, and is the same on every rank."""

    schema: Schema
    origin: Origin
    options: FeatureOptions
    train: Examples
    dev: Examples | None = None
    # Those that only `dev` has. They are numbered after the schema's.
    unseen_tags: list[str] = field(default_factory=list)
