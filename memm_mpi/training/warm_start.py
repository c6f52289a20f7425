"""What a fine-tuned model takes over from the model it started as."""

import numpy as np

from memm_mpi.arrays import Array, F32x2, bounds_of, expand_runs
from memm_mpi.contents import TableWeights
from memm_mpi.errors import InputError
from memm_mpi.features.hashing import locate
from memm_mpi.features.rows import Rows, row_sizes, to_full
from memm_mpi.model import Model
from memm_mpi.schema import Schema


class WarmStart:
    """The new schema may add whole tables, and must keep the old model's as they are."""

    def __init__(self, model: Model, schema: Schema) -> None:
        self._model, self._tags = model, len(schema.tags)
        self._tables = schema.templates.tables
        old = {
            tuple(each.atoms for each in table.templates): weights
            for table, weights in zip(model.schema.templates.tables, model.tables, strict=True)
        }
        self._old = [old.pop(tuple(each.atoms for each in t.templates), None) for t in self._tables]
        if old:
            raise InputError("--templates differs from those of the --init model: leave it out")

    def weights_of(self, table: int, rows: Rows) -> tuple[Array, F32x2]:
        """Which of `rows` the old model has, and its weights for them as (rows, cells * tags)."""
        if table == len(self._tables):
            return np.ones(len(rows), bool), self._model.transitions.scores[rows["value"][:, 0]]
        size = len(self._tables[table].templates) * self._tags
        found, full = np.zeros(len(rows), bool), np.zeros((len(rows), size), np.float32)
        if old := self._old[table]:
            old_rows = old.rows()
            where = locate(rows["key"], old_rows["key"])
            found = where >= 0
            full[found] = to_full(
                old_rows[where[found]], take_rows(old, where[found], size).weights, size
            )
        return found, full

    def completed(self, table: int, trained: TableWeights) -> TableWeights:
        """Add the old rows that the new corpus never touched. Their weights stand."""
        old = self._old[table]
        if old is None:
            return trained
        untouched = np.flatnonzero(locate(old.rows()["key"], trained.rows()["key"]) < 0)
        kept = take_rows(old, untouched, len(self._tables[table].templates) * self._tags)
        return TableWeights(*map(np.concatenate, zip(trained, kept, strict=True)))


def take_rows(table: TableWeights, rows: Array, full_size: int) -> TableWeights:
    if table.is_sparse:
        sizes = row_sizes(table.rows(), full_size)
        weights = table.weights[expand_runs(bounds_of(sizes)[rows], sizes[rows])]
    else:
        weights = table.weights.reshape(-1, full_size)[rows].reshape(-1)
    return TableWeights(table.values[rows], table.observed[rows], weights)
