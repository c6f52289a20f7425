"""Where each cell's weights lie in the flat weight vector, and how positions add them up."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from memm_mpi import limits
from memm_mpi.arrays import F32, I64, U8, U32, F32x2, I64x2, U32x2, bounds_of
from memm_mpi.errors import InputError
from memm_mpi.features.rows import Rows, is_sparse, observed_pairs
from memm_mpi.kernels import Fixed, inline, kernel
from memm_mpi.kernels.vector import filled, load, peek, prefetch, store

# The vector starts with a row of zeros, as wide as any, which every unknown value points to.
NULL_CELLS = 2 * (limits.TEMPLATE_OFFSET + 1)
# Positions worked on together: few enough that their scores and rows stay in cache.
BLOCK = 512
_LOOK_AHEAD = 128


class SparseCells(NamedTuple):
    """Empty when cells are dense: cell c then has the weights `c * tags : (c + 1) * tags`."""

    bounds: U32  # Cell c has the weights `bounds[c] : bounds[c + 1]`,
    tags: U8  # and these are their tags.


class Layout:
    """Batches of rows, one after another in a vector. A batch comes from one table."""

    def __init__(self, batches: Sequence[Rows], widths: Sequence[int], tag_count: int) -> None:
        """`widths` gives the number of cells in a row of each batch."""
        self.batches, self.widths, self.tag_count = batches, widths, tag_count
        self.is_sparse = is_sparse(batches[0])
        sizes = np.array([len(rows) for rows in batches]) * widths
        self._first_cells = NULL_CELLS + bounds_of(sizes)
        self.sparse = SparseCells(np.zeros(0, np.uint32), np.zeros(0, np.uint8))
        _check_addressable(self._first_cells[-1])
        if self.is_sparse:
            self.sparse = self._sparse_cells()
        self.bounds = self.offsets(self._first_cells)  # Of each batch's weights.
        self.size = int(self.bounds[-1])

    def _sparse_cells(self) -> SparseCells:
        sizes, tags = [np.zeros(NULL_CELLS, np.int64)], []
        for rows, width in zip(self.batches, self.widths, strict=True):
            row, pair = observed_pairs(rows)
            sizes.append(np.bincount(row * width + pair // self.tag_count, None, len(rows) * width))
            tags.append((pair % self.tag_count).astype(np.uint8))
        bounds = bounds_of(np.concatenate(sizes))
        _check_addressable(bounds[-1])
        return SparseCells(bounds.astype(np.uint32), np.concatenate(tags))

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
    if count >= 1 << 32:
        raise InputError("the features need over 2^32 cells on one rank: raise --min-count")


@inline
def _aim(lookup: I64, row_cells: U32x2, start: int, size: int) -> tuple[int, int, int]:
    """Where in `row_cells` a template reads, where it looks ahead, and its cell in the row."""
    first = lookup[0] * row_cells.shape[1] + start + lookup[1]
    return first, min(first + _LOOK_AHEAD, row_cells.size - size), lookup[2]


@inline
def _fetch_ahead(
    vector: F32, sparse: SparseCells, cell: int, within: int, tags: int, is_sparse: int
) -> None:
    """A table's first template brings its rows into cache for the others."""
    if within == 0 and is_sparse:
        prefetch(sparse.bounds, cell)
    elif within == 0:
        prefetch(vector, cell * tags)


@inline
def add_up_scores(
    weights: F32,
    sparse: SparseCells,
    lookups: I64x2,
    row_cells: U32x2,
    start: int,
    scores: F32x2,
    tags: int,
    is_sparse: int,
) -> None:
    """scores[i, y] = Σ over templates of weights[cell of the template at start + i, y].

    `row_cells[table, p]` is the first cell of the row whose value is read from position p on.
    One template at a time, so that many cache misses are in flight at once.
    """
    for i in range(len(scores)):
        store(scores, i * tags, filled(0.0, tags))
    for template in range(len(lookups)):
        first, ahead, within = _aim(lookups[template], row_cells, start, len(scores))
        for i in range(len(scores)):
            _fetch_ahead(weights, sparse, peek(row_cells, ahead + i), within, tags, is_sparse)
            cell = peek(row_cells, first + i) + within
            if is_sparse:
                for k in range(peek(sparse.bounds, cell), peek(sparse.bounds, cell + 1)):
                    at = i * tags + peek(sparse.tags, k)
                    store(scores, at, load(scores, at, 1) + load(weights, k, 1))
            else:
                store(
                    scores,
                    i * tags,
                    load(scores, i * tags, tags) + load(weights, cell * tags, tags),
                )


@kernel
def score_positions(
    weights: F32,
    sparse: SparseCells,
    lookups: I64x2,
    row_cells: U32x2,
    start: int,
    scores: F32x2,
    tags: Fixed,
    is_sparse: Fixed,
) -> None:
    for first in range(0, len(scores), BLOCK):
        block = scores[first : first + BLOCK]
        add_up_scores(weights, sparse, lookups, row_cells, start + first, block, tags, is_sparse)


@inline
def spread_residuals(
    gradient: F32,
    sparse: SparseCells,
    lookups: I64x2,
    row_cells: U32x2,
    start: int,
    residuals: F32x2,
    tags: int,
    is_sparse: int,
) -> None:
    """The transpose of `add_up_scores`: add each position's residuals to all of its cells."""
    for template in range(len(lookups)):
        first, ahead, within = _aim(lookups[template], row_cells, start, len(residuals))
        for i in range(len(residuals)):
            _fetch_ahead(gradient, sparse, peek(row_cells, ahead + i), within, tags, is_sparse)
            cell = peek(row_cells, first + i) + within
            if is_sparse:
                for k in range(peek(sparse.bounds, cell), peek(sparse.bounds, cell + 1)):
                    at = i * tags + peek(sparse.tags, k)
                    store(gradient, k, load(gradient, k, 1) + load(residuals, at, 1))
            else:
                at = cell * tags
                store(gradient, at, load(gradient, at, tags) + load(residuals, i * tags, tags))
