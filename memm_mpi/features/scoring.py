"""From weights to emission scores, and from their residuals back to a gradient.

    scores[i, y] = Σ over templates of weights[the template's cell at position i, y]
    residuals[i, y] = d loss / d scores[i, y]

Both ways go a strip at a time. A strip's cells lie side by side in their row, and the positions
that they serve lie side by side in `scores`, so one wide addition does for all its templates.
"""

from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import F32, I64, Array, F32x2, I64x2, U32x2, aligned_zeros, signed
from memm_mpi.features.bags import NO_BAGS, Bags
from memm_mpi.features.cells import SparseCells
from memm_mpi.features.templates import LONGEST_STRIP
from memm_mpi.kernels import Fixed, inline, kernel
from memm_mpi.kernels.vector import filled, load, peek, prefetch, store

# Positions worked on together: few enough that their scores stay in cache.
BLOCK = 1024
_OVERHANG = LONGEST_STRIP - 1
_LOOK_AHEAD = 64


class Lookup(NamedTuple):
    """The way from a position to its weights."""

    strips: I64x2
    row_cells: U32x2  # (table, position): the first cell of the row whose value starts there.
    sparse: SparseCells
    bags: Bags = NO_BAGS  # If there are any, `row_cells` goes by their terms.


def new_scores(size: int, tags: int) -> F32x2:
    """With hidden room at each end, since strips hang over the first and the last position."""
    return aligned_zeros((size + 2 * _OVERHANG) * tags).reshape(-1, tags)[_OVERHANG:-_OVERHANG]


@inline
def add_up_scores(
    weights: F32, lookup: Lookup, start: int, scores: F32x2, tags: int, is_sparse: int
) -> None:
    """Score the positions from `start` on. `scores` is the head of an array from `new_scores`."""
    if len(scores) == 0:  # There is then no padding to read, and no telling where the room is.
        return
    _clear(scores, -_OVERHANG, len(scores) + _OVERHANG, tags)
    _add_strips(weights, lookup, start, scores, tags, is_sparse, True)


@inline
def spread_residuals(
    gradient: F32, lookup: Lookup, start: int, residuals: F32x2, tags: int, is_sparse: int
) -> None:
    """The transpose of `add_up_scores`: add each position's residuals to all of its cells."""
    _clear(residuals, -_OVERHANG, 0, tags)
    _clear(residuals, len(residuals), len(residuals) + _OVERHANG, tags)
    _add_strips(gradient, lookup, start, residuals, tags, is_sparse, False)


def score_all(weights: F32, lookup: Lookup, radius: int, tags: int) -> F32x2:
    """(padded position, tag). The scores of padding mean nothing."""
    scores, is_sparse = new_scores(lookup.row_cells.shape[1], tags), len(lookup.sparse.bounds) > 0
    size = np.array([len(scores) - 2 * radius])
    score_first(size, weights, lookup, radius, scores[radius:], tags, is_sparse)
    return scores


@kernel
def score_first(
    size: I64, weights: F32, lookup: Lookup, start: int, scores: F32x2, tags: Fixed, sparse: Fixed
) -> None:
    """`size[0]` positions. It is an array so that it can change once the kernel is bound."""
    add_up_scores(weights, lookup, start, scores[: size[0]], tags, sparse)


@inline
def _clear(scores: F32x2, first: int, stop: int, tags: int) -> None:
    for i in range(first, stop):
        store(scores, i * tags, filled(0.0, tags))


class _Pass(NamedTuple):
    """One strip over one block."""

    row_cells: U32x2
    first: int  # Where in `row_cells` the block starts,
    ahead: int  # and where the rows are that are fetched meanwhile.
    rows: int
    cell: int
    position: int  # That the first row's first cell serves.


@inline
def _add_strips(
    vector: F32, lookup: Lookup, start: int, scores: F32x2, tags: int, is_sparse: int, gather: bool
) -> None:
    for block in range(0, len(scores) + _OVERHANG, BLOCK):
        for number in range(len(lookup.strips)):
            strip = lookup.strips[number]
            each = _plan_pass(lookup.row_cells, strip, start, block, len(scores))
            cells = strip[3]
            if is_sparse:
                _add_sparse(vector, lookup.sparse, scores, each, cells, tags, gather)
            # A call for each size, so that each is compiled to straight-line code.
            elif cells == 1:
                _add_dense(vector, scores, each, signed(1), tags, gather)
            elif cells == 2:
                _add_dense(vector, scores, each, signed(2), tags, gather)
            elif cells == 3:
                _add_dense(vector, scores, each, signed(3), tags, gather)
            elif cells == 4:
                _add_dense(vector, scores, each, signed(4), tags, gather)
            else:
                _add_dense(vector, scores, each, signed(5), tags, gather)


@inline
def _plan_pass(row_cells: U32x2, strip: I64, start: int, block: int, size: int) -> _Pass:
    table, shift, cell, cells = strip[0], strip[1], strip[2], strip[3]
    overhang = cells - 1
    first = table * row_cells.shape[1] + start + shift + block
    rows = min(BLOCK, size + overhang - block)
    ahead = min(first + _LOOK_AHEAD, row_cells.size - rows)
    return _Pass(row_cells, first, ahead, rows, cell, block - overhang)


@inline
def _add_dense(
    vector: F32, scores: F32x2, each: _Pass, cells: int, tags: int, gather: bool
) -> None:
    # Neighbouring rows overlap in `scores`, and a load that overlaps a recent store stalls.
    stride = cells if gather else 1
    size = cells * tags
    for phase in range(stride):
        for step in range((each.rows - phase + stride - 1) // stride):
            i = phase + step * stride
            coming = (peek(each.row_cells, each.ahead + i) + each.cell) * tags
            prefetch(vector, coming)
            if 16 % size:  # Then it may lie across two cache lines.
                prefetch(vector, coming + size - 1)
            in_vector = (peek(each.row_cells, each.first + i) + each.cell) * tags
            in_scores = (each.position + i) * tags
            if gather:
                _add(scores, in_scores, vector, in_vector, size)
            else:
                _add(vector, in_vector, scores, in_scores, size)


@inline
def _add_sparse(
    vector: F32,
    sparse: SparseCells,
    scores: F32x2,
    each: _Pass,
    cells: int,
    tags: int,
    gather: bool,
) -> None:
    for i in range(each.rows):
        prefetch(sparse.bounds, peek(each.row_cells, each.ahead + i))
        # Half way there, the bounds have come, and say where the weights are.
        half_way = each.first + min(i + _LOOK_AHEAD // 2, each.rows - 1)
        coming = peek(sparse.bounds, peek(each.row_cells, half_way))
        prefetch(vector, coming)
        prefetch(sparse.pairs, coming)
        cell = peek(each.row_cells, each.first + i) + each.cell
        start, stop = peek(sparse.bounds, cell), peek(sparse.bounds, cell + cells)
        if stop - start == cells * tags:  # Every pair has a weight, as in a dense row.
            for offset in range(0, cells * tags, tags):
                in_scores = (each.position + i) * tags + offset
                if gather:
                    _add(scores, in_scores, vector, start + offset, tags)
                else:
                    _add(vector, start + offset, scores, in_scores, tags)
            continue
        row_in_scores = (each.position + i - each.cell) * tags
        for k in range(start, stop):
            at = row_in_scores + peek(sparse.pairs, k)
            if gather:
                store(scores, at, load(scores, at, 1) + load(vector, k, 1))
            else:
                store(vector, k, load(vector, k, 1) + load(scores, at, 1))


@inline
def _add(target: Array, at: int, source: Array, start: int, size: int) -> None:
    """target[at : at + size] += source[start : start + size]"""
    for k in range(0, size - 7, 8):
        store(target, at + k, load(target, at + k, 8) + load(source, start + k, 8))
    for k in range(size & ~7, size - 3, 4):
        store(target, at + k, load(target, at + k, 4) + load(source, start + k, 4))
    for k in range(size & ~3, size):
        store(target, at + k, load(target, at + k, 1) + load(source, start + k, 1))
