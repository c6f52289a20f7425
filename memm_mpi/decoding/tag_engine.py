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
from memm_mpi.features.scoring import Lookup, new_scores, score_first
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


class _RowSpace(NamedTuple):
    symbols: U32
    columns: U32x2
    scratch: RowScratch
    cells: U32x2


class _PathSpace(NamedTuple):
    scores: F32x2
    fixed: U32x2  # (position, tag)
    scratch: F32
    contenders: U16
    path: U16


def _row_space(engine: TagEngine, size: int) -> _RowSpace:
    padded, column_count = size + 2 * engine.weights.plan.radius, engine.block_widths.sum()
    return _RowSpace(
        symbols=np.empty(size * column_count, np.uint32),
        columns=np.full((column_count, padded), PAD, np.uint32),
        scratch=row_scratch(engine.weights, padded),
        cells=np.zeros((len(engine.weights.index_bounds) - 1, padded), np.uint32),
    )


def _path_space(size: int, tags: int) -> _PathSpace:
    return _PathSpace(
        scores=new_scores(size, tags),
        fixed=np.empty((size, 2), np.uint32),
        scratch=np.empty(tags, np.float32),
        contenders=np.empty(size * tags + 1, np.uint16),
        path=np.empty(size, np.uint16),
    )


class PathFinder:
    """One thread's buffers, for up to `room` tokens, with the kernels bound to them.

    There are three, so that only the last, a small one, is compiled just for a number of tags:
    the first knows no tags, and the second also serves probabilities.
    """

    def __init__(self, engine: TagEngine, room: int) -> None:
        weights, plan, tags = engine.weights, engine.weights.plan, len(engine.gains)
        rows, work = _row_space(engine, room), _path_space(room, tags)
        counts = np.zeros(2, np.int64)  # Of tokens, and of fixed tags.
        lookup = Lookup(plan.strips, rows.cells, weights.sparse)
        self._look_up = _look_up.bind(counts, engine.block_widths, weights, rows)
        self._score = score_first.bind(
            counts, weights.vector, lookup, plan.radius, work.scores, tags, weights.is_sparse
        )
        self._decode = _decode.bind(counts, engine.chain, engine.gains, work, tags)
        self._work, self._counts, self._symbols = work, counts.data, rows.symbols.data.cast("B")

    def best_path(self, symbols: bytes, size: int, fixed: Mapping[int, int]) -> U16:
        """A view that the next call overwrites. `size` is at least 1, and `fixed` in range."""
        self._symbols[: len(symbols)] = symbols
        self._counts[0], self._counts[1] = size, len(fixed)
        if fixed:
            self._work.fixed[: len(fixed)] = list(fixed.items())
        self._look_up()
        self._score()
        self._decode()
        return self._work.path[:size]


@kernel
def _look_up(counts: I64, block_widths: I64, weights: IndexedWeights, rows: _RowSpace) -> None:
    size, radius = counts[0], weights.plan.radius
    _lay_columns(rows.symbols, block_widths, size, radius, rows.columns)
    find_rows(weights, rows.columns, size + 2 * radius, rows.scratch, rows.cells)


@kernel
def _decode(counts: I64, chain: Chain, gains: F32x2, work: _PathSpace, tags: Fixed) -> None:
    scores = work.scores[: counts[0]]
    normalise_locally(scores, chain, work.scratch, tags)
    for k in range(counts[1]):
        for tag in range(tags):
            scores[work.fixed[k, 0], tag] -= _PENALTY * (tag != work.fixed[k, 1])
    pruned_viterbi(scores, chain, gains, work.contenders, work.scratch, work.path, tags)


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
