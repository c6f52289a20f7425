"""The compiled path from a sentence's symbols to its tags."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import F32, I64, U16, U32, F32x2, U32x2
from memm_mpi.decoding.weights import (
    IndexedWeights,
    RowScratch,
    find_rows,
    index_weights,
    row_scratch,
)
from memm_mpi.features.padding import PAD
from memm_mpi.features.scoring import Lookup, add_up_scores, new_scores
from memm_mpi.kernels import Fixed, inline, kernel
from memm_mpi.kernels.vector import peek
from memm_mpi.lattice.chain import Chain, make_chain, normalise_locally
from memm_mpi.lattice.pruning import possible_gains, pruned_viterbi
from memm_mpi.model import Model

USUAL_LENGTH = 2_000  # A longer sentence gets a workspace of its own, which is not kept.
# On every other tag where one is fixed. It is finite, so that some legal path is always left.
_PENALTY = 1e4


class TagEngine(NamedTuple):
    block_widths: I64  # Symbols come in blocks of neighbouring columns, each by (token, column).
    weights: IndexedWeights
    chain: Chain
    gains: F32x2


def make_tag_engine(model: Model, block_widths: list[int]) -> TagEngine:
    chain = make_chain(model.model_type, model.transitions.scores, model.transitions.legal)
    return TagEngine(np.array(block_widths), index_weights(model)[0], chain, possible_gains(chain))


class _Workspace(NamedTuple):
    counts: I64  # Of tokens, and of fixed tags.
    symbols: U32
    fixed: U32x2  # (position, tag)
    columns: U32x2
    row_scratch: RowScratch
    row_cells: U32x2
    scores: F32x2
    scratch: F32
    contenders: U16
    path: U16


def _workspace(engine: TagEngine, size: int) -> _Workspace:
    padded, tags = size + 2 * engine.weights.plan.radius, len(engine.gains)
    column_count = engine.block_widths.sum()
    return _Workspace(
        counts=np.zeros(2, np.int64),
        symbols=np.empty(size * column_count, np.uint32),
        fixed=np.empty((size, 2), np.uint32),
        columns=np.full((column_count, padded), PAD, np.uint32),
        row_scratch=row_scratch(engine.weights, padded),
        row_cells=np.empty((len(engine.weights.index_bounds) - 1, padded), np.uint32),
        scores=new_scores(size, tags),
        scratch=np.empty(tags, np.float32),
        contenders=np.empty(size * tags + 1, np.uint16),
        path=np.empty(size, np.uint16),
    )


class PathFinder:
    """One thread's buffers, for up to `room` tokens, with the kernel bound to them."""

    def __init__(self, engine: TagEngine, room: int) -> None:
        work = self._work = _workspace(engine, room)
        self._tag = _tag.bind(engine, work, len(engine.gains), engine.weights.is_sparse)
        self._counts, self._symbols = work.counts.data, work.symbols.data.cast("B")

    def best_path(self, symbols: bytes, size: int, fixed: Mapping[int, int]) -> U16:
        """A view that the next call overwrites. `size` is at least 1, and `fixed` in range."""
        self._symbols[: len(symbols)] = symbols
        self._counts[0], self._counts[1] = size, len(fixed)
        if fixed:
            self._work.fixed[: len(fixed)] = list(fixed.items())
        self._tag()
        return self._work.path[:size]


@kernel
def _tag(engine: TagEngine, work: _Workspace, tags: Fixed, sparse: Fixed) -> None:
    size, weights, radius = work.counts[0], engine.weights, engine.weights.plan.radius
    _lay_columns(work.symbols, engine.block_widths, size, radius, work.columns)
    find_rows(weights, work.columns, size + 2 * radius, work.row_scratch, work.row_cells)
    scores, lookup = work.scores[:size], Lookup(weights.plan.strips, work.row_cells, weights.sparse)
    add_up_scores(weights.vector, lookup, radius, scores, tags, sparse)
    normalise_locally(scores, engine.chain, work.scratch, tags)
    for k in range(work.counts[1]):
        for tag in range(tags):
            scores[work.fixed[k, 0], tag] -= _PENALTY * (tag != work.fixed[k, 1])
    pruned_viterbi(scores, engine.chain, engine.gains, work.contenders, work.path, tags)


@inline
def _lay_columns(symbols: U32, block_widths: I64, size: int, radius: int, columns: U32x2) -> None:
    first = 0
    for block in range(len(block_widths)):
        width = block_widths[block]
        for within in range(width):
            column, start = columns[first + within, radius:], first * size + within
            for i in range(size):
                column[i] = peek(symbols, start + i * width)
            for i in range(size, size + radius):
                column[i] = PAD
        first += width
