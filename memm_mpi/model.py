"""A trained model: plain arrays, which `Segmenter` and `Tagger` compile for their own use."""

import os
from dataclasses import dataclass
from typing import Any, NamedTuple

from memm_mpi.arrays import F32, Array, F32x2, I64x2, U32x2
from memm_mpi.features.rows import Rows, new_rows
from memm_mpi.features.schema import Schema


class TableWeights(NamedTuple):
    values: U32x2  # (row, symbol)
    observed: Array  # (row, byte): as in `features.rows`
    weights: F32  # By row, then template, then tag.

    def rows(self) -> Rows:
        return new_rows(self.values, observed=self.observed)


class Transitions(NamedTuple):
    """Indexed [previous tag, next tag]. The index after the last tag is the sentence's edge."""

    scores: F32x2  # Log probabilities or learned weights. There is no column for the edge.
    counts: I64x2
    legal: Array


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """What `train` returns. Its methods are public; its fields may change between releases."""

    schema: Schema
    model_type: str
    tables: list[TableWeights]
    transitions: Transitions
    temperature: float  # Scores are divided by it to give calibrated probabilities.
    training: dict[str, Any]  # Settings, corpus checksums, history and timings.

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an HDF5 file. One already there is replaced only once the new one is whole."""
        from memm_mpi.storage.model_file import write_model

        write_model(self, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Model":
        from memm_mpi.storage.model_file import read_model

        return read_model(path)

    def summary(self) -> dict[str, Any]:
        """What `memm-mpi inspect --json` prints."""
        from memm_mpi.inspection.summary import summarise

        return summarise(self)

    def __repr__(self) -> str:
        weights = sum(len(table.weights) for table in self.tables)
        return f"<Model: {self.model_type}, to {self.schema.task}, {weights:,} weights>"
