"""What a fine-tuned model takes over from the model it started as."""

import numpy as np

from memm_mpi.arrays import Array, F32x2
from memm_mpi.contents import TableWeights
from memm_mpi.errors import InputError
from memm_mpi.features.hashing import locate
from memm_mpi.features.rows import Rows, to_full
from memm_mpi.schema import Schema
from memm_mpi.training.initial_model import InitialModel


class WarmStart:
    """The new schema may add whole tables, and must keep the old model's as they are.

    Every rank must call each method, in the same order.
    """

    def __init__(self, model: InitialModel, schema: Schema) -> None:
        self._model, self._tags = model, len(schema.tags)
        self._tables = schema.templates.tables
        old = {
            tuple(each.atoms for each in table.templates): number
            for number, table in enumerate(model.schema.templates.tables)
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
        if (number := self._old[table]) is not None:
            old = self._model.fetch(number, rows["key"])
            old_rows = old.rows()
            where = locate(old_rows["key"], rows["key"])
            found[where], full[where] = True, to_full(old_rows, old.weights, size)
        return found, full

    def untouched(self, table: int, owned: Rows) -> TableWeights | None:
        """This rank's share of the old rows that no rank owns, or None if the table is new.

        The new corpus never touched them, so their weights stand.
        """
        number = self._old[table]
        return None if number is None else self._model.all_but(number, owned["key"])
