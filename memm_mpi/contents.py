"""What a model holds: plain arrays, which `Segmenter` and `Tagger` compile for their own use."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from memm_mpi.arrays import F32, Array, F32x2, I64x2, U32x2
from memm_mpi.features.rows import Rows, new_rows
from memm_mpi.schema import Schema


class TableWeights(NamedTuple):
    values: U32x2  # (row, symbol)
    observed: Array  # (row, byte): as in `features.rows`
    weights: F32  # By row, then template, then tag.

    @property
    def is_sparse(self) -> bool:
        """Whether only the observed pairs of value and tag have weights."""
        return bool(self.observed.shape[1])

    def rows(self) -> Rows:
        return new_rows(self.values, observed=self.observed)


class TableSize(NamedTuple):
    rows: int
    weights: int


class TablePieces(NamedTuple):
    """All of a model's tables in the order of its file, a run of whole rows at a time."""

    sizes: list[TableSize]  # One for each of `schema.templates.tables`.
    pieces: Iterator[tuple[int, TableWeights]]  # Each with its table's index. Every table has one.


class Transitions(NamedTuple):
    """Indexed [previous tag, next tag]. The index after the last tag is the sentence's edge."""

    scores: F32x2  # Log probabilities or learned weights. There is no column for the edge.
    counts: I64x2
    legal: Array


@dataclass(frozen=True, eq=False, repr=False)
class ModelContents:
    schema: Schema
    model_type: str
    tables: list[TableWeights]  # One for each of `schema.templates.tables`.
    transitions: Transitions
    temperature: float  # Scores are divided by it to give calibrated probabilities.
    training: dict[str, Any]  # A log, for people. Only `is_from_stock` depends on it.
    tagger: Self | None = None  # In a model of `--task pos`, what tags the words that it cuts.

    @property
    def is_from_stock(self) -> bool:
        """Whether it is the stock model or descends from it, so that the stock tagger suits it."""
        return self.training.get("from_stock") is True

    @property
    def pairs(self) -> str:
        return "observed" if self.tables[0].is_sparse else "all"

    @property
    def format_version(self) -> int:
        return 2 if self.tagger else self.schema.format_version
