"""As `scoring`, for attributes with real amounts.

scores[i, y] = Σ over the terms in bag i of amount · weights[the attribute's cell, y]
"""

from memm_mpi.arrays import F32, Array, F32x2
from memm_mpi.features.scoring import Lookup, new_scores
from memm_mpi.kernels import Fixed, inline, kernel
from memm_mpi.kernels.vector import filled, load, peek, prefetch, store

_LOOK_AHEAD = 32


@inline
def add_up_bags(
    weights: F32, lookup: Lookup, start: int, scores: F32x2, tags: int, is_sparse: int
) -> None:
    """Score the positions from `start` on."""
    for i in range(len(scores)):
        store(scores, i * tags, filled(0.0, tags))
    _add_bags(weights, lookup, start, scores, tags, is_sparse, True)


@inline
def spread_over_bags(
    gradient: F32, lookup: Lookup, start: int, residuals: F32x2, tags: int, is_sparse: int
) -> None:
    """The transpose of `add_up_bags`."""
    _add_bags(gradient, lookup, start, residuals, tags, is_sparse, False)


def score_all_bags(weights: F32, lookup: Lookup, tags: int) -> F32x2:
    """(position, tag)"""
    scores = new_scores(len(lookup.bags.bounds) - 1, tags)
    _score_bags(weights, lookup, scores, tags, len(lookup.sparse.bounds) > 0)
    return scores


@kernel
def _score_bags(weights: F32, lookup: Lookup, scores: F32x2, tags: Fixed, sparse: Fixed) -> None:
    add_up_bags(weights, lookup, 0, scores, tags, sparse)


@inline
def _add_bags(
    vector: F32, lookup: Lookup, start: int, scores: F32x2, tags: int, is_sparse: int, gather: bool
) -> None:
    bags, cells, sparse = lookup.bags, lookup.row_cells, lookup.sparse
    for i in range(len(scores)):
        for entry in range(peek(bags.bounds, start + i), peek(bags.bounds, start + i + 1)):
            _fetch_ahead(vector, lookup, entry, tags, is_sparse)
            term = bags.entries[entry]
            cell, amount = peek(cells, term), bags.amounts[term]
            if amount == 0:  # As every False is.
                continue
            first = peek(sparse.bounds, cell) if is_sparse else cell * tags
            stop = peek(sparse.bounds, cell + 1) if is_sparse else first + tags
            if stop - first == tags:
                _add_scaled(vector, first, scores, i * tags, amount, tags, gather)
                continue
            for k in range(first, stop):
                _add_scaled(vector, k, scores, i * tags + peek(sparse.pairs, k), amount, 1, gather)


@inline
def _fetch_ahead(vector: F32, lookup: Lookup, entry: int, tags: int, is_sparse: int) -> None:
    far = _cell_at(lookup, entry + _LOOK_AHEAD)
    if is_sparse:
        prefetch(lookup.sparse.bounds, far)
        # Half way there, the bounds have come, and say where the weights are.
        near = peek(lookup.sparse.bounds, _cell_at(lookup, entry + _LOOK_AHEAD // 2))
        prefetch(vector, near)
        prefetch(lookup.sparse.pairs, near)
    else:
        prefetch(vector, far * tags)
        prefetch(vector, far * tags + tags - 1)


@inline
def _cell_at(lookup: Lookup, entry: int) -> int:
    entries = lookup.bags.entries
    return peek(lookup.row_cells, peek(entries, min(entry, len(entries) - 1)))


@inline
def _add_scaled(
    vector: Array, at: int, scores: Array, in_scores: int, amount: float, size: int, gather: bool
) -> None:
    weights, row = load(vector, at, size), load(scores, in_scores, size)
    if gather:
        store(scores, in_scores, row + weights * amount)
    else:
        store(vector, at, weights + row * amount)
