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
        """`widths` gives the number of cells in a row of each batch."""
        self.batches, self.widths, self.tag_count = batches, widths, tag_count
        self.is_sparse = is_sparse(batches[0])
        sizes = np.array([len(rows) for rows in batches]) * widths
        self._first_cells = NULL_CELLS + bounds_of(sizes)
        self.sparse = SparseCells(np.zeros(0, np.uint32), np.zeros(0, np.uint16))
        _check_addressable(self._first_cells[-1])
        if self.is_sparse:
            self.sparse = self._sparse_cells()
        self.bounds = self.offsets(self._first_cells)  # Of each batch's weights.
        self.size = int(self.bounds[-1])

    def _sparse_cells(self) -> SparseCells:
        sizes, pairs = [np.zeros(NULL_CELLS, np.int64)], []
        for rows, width in zip(self.batches, self.widths, strict=True):
            row, pair = observed_pairs(rows)
            sizes.append(np.bincount(row * width + pair // self.tag_count, None, len(rows) * width))
            pairs.append(pair.astype(np.uint16))
        bounds = bounds_of(np.concatenate(sizes))
        _check_addressable(bounds[-1])
        return SparseCells(bounds.astype(np.uint32), np.concatenate(pairs))

    def row_cells(self, batch: int) -> I64:
        """The first cell of each row of a batch and, last, the cell after them all."""
        first, last = self._first_cells[batch : batch + 2]
        return np.arange(first, last + 1, self.widths[batch])

    def row_bounds(self, batch: int) -> I64:
        return self.offsets(self.row_cells(batch))

    def offsets(self, cells: I64) -> I64:
        if self.is_sparse:
            return self.sparse.bounds[cells].astype(np.int64)
        return cells * self.tag_count


def _check_addressable(count: int) -> None:
    if count > limits.CELLS_ON_A_RANK:
        raise InputError("the features need over 2^32 cells on one rank: raise --min-count")
