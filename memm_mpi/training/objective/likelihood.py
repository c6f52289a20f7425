"""The negative log likelihood of one rank's sentences, and its gradient, on threads."""

from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import F32, F64, I64, U16, F32x2, F64x2, I64x2, aligned_zeros, signed
from memm_mpi.features.cells import Layout
from memm_mpi.features.padding import NO_TAG, padded_starts
from memm_mpi.features.scoring import BLOCK, Lookup, add_up_scores, new_scores, spread_residuals
from memm_mpi.features.templates import Plan
from memm_mpi.kernels import Fixed, inline, kernel
from memm_mpi.kernels.compose import one_of
from memm_mpi.threads import Threads
from memm_mpi.training.objective.losses import LOSSES
from memm_mpi.training.objective.losses.loss import TransitionScores, Workspace
from memm_mpi.training.objective.losses.softmax import SPILL, lanes_for
from memm_mpi.training.parameters.parameters import Positions

_loss_of_block = one_of([loss.of_block for loss in LOSSES.values()])
_CACHE_LINE = 16  # In float32.
# A float32 sum of many terms loses digits. Common features' sums move to float64 this often.
_DRAIN_EVERY = 1 << 15
COMMON = 1 << 9  # Occurrences that make a feature common.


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
    transition_sums: F64x2
    gold: U16
    scores: F32x2
    workspace: Workspace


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
        self._loss = LOSSES[model_type]
        self._constants = (
            self._tags,
            lanes_for(self._tags),
            layout.is_sparse,
            list(LOSSES).index(model_type),
            self._loss.learns_transitions,
        )
        row_cells, gold, lengths = positions
        self._task = _Task(Lookup(plan.strips, row_cells, layout.sparse), gold, common, margin)
        self._gold_counts = count_transitions(gold, self._tags)[:, :-1]
        starts = padded_starts(lengths, plan.radius)
        parts = [part for part in threads.split(lengths) if part.stop > part.start]
        self._workers = [
            self._worker(starts[part], lengths[part], aligned_zeros(layout.size) if n else gradient)
            for n, part in enumerate(parts)
        ]

    def _worker(self, starts: I64, lengths: I64, gradient: F32) -> _Worker:
        blocks = _blocks_of_sentences(starts, lengths)
        longest, tags = np.diff(blocks).max(), self._tags
        pairs = (tags + 1) * tags
        block_sums = aligned_zeros(pairs + _CACHE_LINE)[:pairs]  # On cache lines of its own.
        return _Worker(
            blocks,
            gradient,
            common_sums=np.zeros(len(self._task.common)),
            transition_sums=np.zeros((tags + 1, tags)),
            gold=np.empty(longest + SPILL, np.uint16),
            scores=new_scores(longest, tags),
            workspace=Workspace(block_sums.reshape(-1, tags), new_scores(longest, tags)),
        )

    def add_gradient(self, weights: F32, transitions: F32x2) -> tuple[float, F64x2]:
        """Add to the gradient vector. Returns the loss, and the gradient of the transitions."""
        transition_scores = TransitionScores.of(transitions)

        def work(worker: _Worker) -> float:
            worker.common_sums[:] = worker.transition_sums[:] = 0
            return _accumulate(weights, transition_scores, self._task, worker, *self._constants)

        def merge(span: tuple[int, int]) -> None:
            for worker in self._workers[1:]:
                _move(worker.gradient[slice(*span)], self._gradient[slice(*span)])

        loss = sum(self._threads.map(work, self._workers), 0.0)
        if len(self._workers) > 1:
            self._threads.map(merge, self._threads.ranges(len(self._gradient)))
        self._gradient[self._task.common] += sum(worker.common_sums for worker in self._workers)
        sums = np.zeros((self._tags + 1, self._tags))
        for worker in self._workers:
            sums += worker.transition_sums
        return self._loss.finish(loss, sums, transition_scores, self._gold_counts)


def _blocks_of_sentences(starts: I64, lengths: I64) -> I64x2:
    """(start, stop) for each run of sentences that start within the same `BLOCK` positions."""
    firsts = np.flatnonzero(np.diff(starts // BLOCK, prepend=-1))
    lasts = np.append(firsts[1:], len(starts)) - 1
    return np.column_stack([starts[firsts], starts[lasts] + lengths[lasts]])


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
    transitions: TransitionScores,
    task: _Task,
    worker: _Worker,
    tags: Fixed,
    lanes: Fixed,
    sparse: Fixed,
    loss_index: Fixed,
    learns_transitions: Fixed,
) -> float:
    """Gather scores, turn them into residuals, scatter those: a block at a time, in cache."""
    loss, undrained = 0.0, 0
    for block in range(len(worker.blocks)):
        start, stop = worker.blocks[block, 0], worker.blocks[block, 1]
        scores, gold = worker.scores[: stop - start], worker.gold
        _copy_tags(task.gold[start:stop], gold)
        add_up_scores(weights, task.lookup, start, scores, tags, sparse)
        loss += _loss_of_block(
            loss_index, scores, gold, task.margin, transitions, worker.workspace, tags, lanes
        )
        spread_residuals(worker.gradient, task.lookup, start, scores, tags, sparse)
        if learns_transitions:
            _drain(worker.workspace.transition_sums, worker.transition_sums)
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
def _drain(block_sums: F32x2, sums: F64x2) -> None:
    for previous in range(block_sums.shape[0]):
        for tag in range(block_sums.shape[1]):
            sums[previous, tag] += block_sums[previous, tag]
            block_sums[previous, tag] = 0


@kernel
def _move(source: F32, target: F32) -> None:
    for i in range(len(source)):
        target[i] += source[i]
        source[i] = 0
