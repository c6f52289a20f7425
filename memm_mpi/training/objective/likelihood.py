"""The negative log likelihood of one rank's sentences, and its gradient, on threads."""

from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import F32, F64, I64, U16, F32x2, F64x2, I64x2, U32x2, aligned_zeros, signed
from memm_mpi.features.cells import Layout
from memm_mpi.features.padding import NO_TAG, padded_starts
from memm_mpi.features.scoring import BLOCK, Lookup, add_up_scores, new_scores, spread_residuals
from memm_mpi.features.templates import Plan
from memm_mpi.kernels import Fixed, inline, kernel
from memm_mpi.registry import MODEL_TYPES
from memm_mpi.threads import Threads
from memm_mpi.training.objective.losses import (
    SPILL,
    Arcs,
    crf_loss,
    lanes_for,
    memm_loss,
    softmax_loss,
)

_FACTORED, _MEMM, _CRF = range(len(MODEL_TYPES))
# A float32 sum of many terms loses digits. Common features' sums move to float64 this often.
_DRAIN_EVERY = 1 << 15
COMMON = 1 << 9  # Occurrences that make a feature common.


class Positions(NamedTuple):
    """Examples once their rows have a place in the vector."""

    row_cells: U32x2
    tags: U16
    lengths: I64


class _Task(NamedTuple):
    lookup: Lookup
    gold: U16
    common: I64  # The weights of common features.
    margin: float


class _Worker(NamedTuple):
    """One thread's blocks of whole sentences, as (start, stop), and its sums."""

    blocks: I64x2
    gradient: F32
    common_sums: F64
    flow_sums: F64x2
    flow: F32x2
    gold: U16
    scores: F32x2
    alphas: F32x2


class Likelihood:
    def __init__(
        self,
        positions: Positions,
        plan: Plan,
        layout: Layout,
        gradient: F32,
        common: I64,
        model_type: str,
        margin: float,
        threads: Threads,
    ) -> None:
        self._gradient, self._threads, self._tags = gradient, threads, layout.tag_count
        kind = MODEL_TYPES.index(model_type)
        self._constants = self._tags, lanes_for(self._tags), layout.is_sparse, kind
        row_cells, gold, lengths = positions
        self._task = _Task(Lookup(plan.strips, row_cells, layout.sparse), gold, common, margin)
        self._seen = count_transitions(gold, self._tags)[:, :-1] if model_type == "crf" else None
        starts = padded_starts(lengths, plan.radius)
        parts = [part for part in threads.split(lengths) if part.stop > part.start]
        self._workers = [
            self._worker(starts[part], lengths[part], aligned_zeros(layout.size) if n else gradient)
            for n, part in enumerate(parts)
        ]

    def _worker(self, starts: I64, lengths: I64, gradient: F32) -> _Worker:
        firsts = np.flatnonzero(np.diff(starts // BLOCK, prepend=-1))
        blocks = np.column_stack([starts[firsts], (starts + lengths)[np.append(firsts[1:], 0) - 1]])
        longest, pairs = np.diff(blocks).max(), (self._tags + 1, self._tags)
        scores, alphas = new_scores(longest, self._tags), new_scores(longest, self._tags)
        sums = np.zeros(len(self._task.common)), np.zeros(pairs)
        flow = aligned_zeros(pairs[0] * pairs[1] + 16)[:-16].reshape(pairs)  # Its own cache lines.
        gold = np.empty(longest + SPILL, np.uint16)
        return _Worker(blocks, gradient, *sums, flow, gold, scores, alphas)

    def add_gradient(self, weights: F32, transitions: F32x2) -> tuple[float, F64x2]:
        """Add to the gradient vector. Returns the loss, and the gradient of the transitions."""
        with np.errstate(over="ignore"):  # After too long a step, which will be taken back.
            factors = np.exp(transitions)
        arcs = Arcs(transitions, factors, factors[:-1].T.copy())

        def work(worker: _Worker) -> float:
            worker.common_sums[:] = worker.flow_sums[:] = 0
            return _accumulate(weights, arcs, self._task, worker, *self._constants)

        def merge(span: tuple[int, int]) -> None:
            for worker in self._workers[1:]:
                _move(worker.gradient[slice(*span)], self._gradient[slice(*span)])

        loss = sum(self._threads.map(work, self._workers), 0.0)
        if len(self._workers) > 1:
            self._threads.map(merge, self._threads.ranges(len(self._gradient)))
        self._gradient[self._task.common] += sum(worker.common_sums for worker in self._workers)
        flow = sum(
            (worker.flow_sums for worker in self._workers), np.zeros((self._tags + 1, self._tags))
        )
        if self._seen is None:
            return loss, flow
        return loss - float((self._seen * transitions).sum()), flow * factors - self._seen


def count_transitions(gold: U16, tags: int) -> I64x2:
    """(previous, next) counts, in which index `tags` is the sentence's edge."""
    counts = np.zeros((tags + 1, tags + 1), np.int64)
    _count_transitions(gold, counts)
    counts[tags, tags] = 0
    return counts


@kernel
def _count_transitions(gold: U16, counts: I64x2) -> None:
    previous = edge = len(counts) - 1
    for i in range(len(gold)):
        tag = edge if gold[i] == NO_TAG else signed(gold[i])
        counts[previous, tag] += 1
        previous = tag


@kernel
def _accumulate(
    weights: F32,
    arcs: Arcs,
    task: _Task,
    worker: _Worker,
    tags: Fixed,
    lanes: Fixed,
    sparse: Fixed,
    kind: Fixed,
) -> float:
    """Gather scores, turn them into residuals, scatter those: a block at a time, in cache."""
    loss, undrained = 0.0, 0
    for block in range(len(worker.blocks)):
        start, stop = worker.blocks[block, 0], worker.blocks[block, 1]
        scores, gold = worker.scores[: stop - start], worker.gold
        _copy_tags(task.gold[start:stop], gold)
        add_up_scores(weights, task.lookup, start, scores, tags, sparse)
        if kind == _CRF:
            loss += crf_loss(scores, gold, task.margin, arcs, worker.flow, worker.alphas, tags)
        elif kind == _MEMM:
            loss += memm_loss(scores, gold, task.margin, arcs, worker.flow, tags, lanes)
        else:
            loss += softmax_loss(scores, gold, task.margin, tags, lanes)
        spread_residuals(worker.gradient, task.lookup, start, scores, tags, sparse)
        if kind != _FACTORED:
            _drain_flow(worker.flow, worker.flow_sums)
        undrained += stop - start
        if undrained >= _DRAIN_EVERY:
            for i in range(len(task.common)):
                worker.common_sums[i] += worker.gradient[task.common[i]]
                worker.gradient[task.common[i]] = 0
            undrained = 0
    return loss


@inline
def _copy_tags(tags: U16, target: U16) -> None:
    for i in range(len(tags)):
        target[i] = tags[i]
    for i in range(SPILL):
        target[len(tags) + i] = NO_TAG


@inline
def _drain_flow(flow: F32x2, sums: F64x2) -> None:
    for previous in range(flow.shape[0]):
        for tag in range(flow.shape[1]):
            sums[previous, tag] += flow[previous, tag]
            flow[previous, tag] = 0


@kernel
def _move(source: F32, target: F32) -> None:
    for i in range(len(source)):
        target[i] += source[i]
        source[i] = 0
