"""Where each cell's weights lie in the flat weight vector."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from memm_mpi import limits
from memm_mpi.arrays import I64, U16, U32, bounds_of
from memm_mpi.errors import InputError
from memm_mpi.features.rows import Rows, is_sparse, observed_pairs

# The vector starts with a row of zeros, as wide as any, which every unknown value points to.
NULL_CELLS = 2 * (limits.TEMPLATE_OFFSET + 1)


class SparseCells(NamedTuple):
    """Empty when cells are dense: cell c then has the weights `c * tags : (c + 1) * tags`."""

    bounds: U32  # Cell c has the weights `bounds[c] : bounds[c + 1]`,
    pairs: U16  # and each has this place in a dense row: the row's cell * tags + its tag.


class Layout:
    """Batches of rows, one after another in a vector. A batch comes from one table."""

    def __init__(self, batches: Sequence[Rows], widths: Sequence[int], tag_count: int) -> None:
        """`batches` goes round the tables, once for each owner. `widths` are their rows' cells."""
        self.batches, self.tag_count = batches, tag_count
        self.widths = [*widths] * (len(batches) // len(widths))
        self.is_sparse = is_sparse(batches[0])
        sizes = np.array([len(rows) for rows in batches]) * self.widths
        room = sizes.reshape(-1, len(widths)).copy()
        # Each round starts on a cache line, or its rows would lie across two.
        if not self.is_sparse:
            room[:-1, -1] += -room[:-1].sum(axis=1) % 4
        self._first_cells = NULL_CELLS + bounds_of(room.reshape(-1))
        self.sparse = SparseCells(np.zeros(0, np.uint32), np.zeros(0, np.uint16))
        check_addressable(self._first_cells[-1])
        if self.is_sparse:
            self.sparse = self._sparse_cells()
        starts, stops = (self.offsets(self._first_cells[:-1] + n).tolist() for n in (0, sizes))
        self.spans = list(map(slice, starts, stops))  # Of each batch's weights.
        self.size: int = stops[-1]

    def _sparse_cells(self) -> SparseCells:
        sizes, pairs = [np.zeros(NULL_CELLS, np.int64)], []
        for rows, width in zip(self.batches, self.widths, strict=True):
            row, pair = observed_pairs(rows)
            sizes.append(np.bincount(row * width + pair // self.tag_count, None, len(rows) * width))
            pairs.append(pair.astype(np.uint16))
        bounds = bounds_of(np.concatenate(sizes))
        check_addressable(bounds[-1])
        return SparseCells(bounds.astype(np.uint32), np.concatenate(pairs))

    def row_cells(self, batch: int) -> I64:
        """The first cell of each row of a batch and, last, the cell after them all."""
        rows = np.arange(len(self.batches[batch]) + 1)
        return self._first_cells[batch] + self.widths[batch] * rows

    def offsets(self, cells: I64) -> I64:
        if self.is_sparse:
            return self.sparse.bounds[cells].astype(np.int64)
        return cells * self.tag_count


def check_addressable(count: int) -> None:
    if count > limits.CELLS_ON_A_RANK:
        raise InputError("the features need over 2^32 cells on one rank: raise --min-count")
