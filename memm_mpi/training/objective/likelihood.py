"""The negative log likelihood of one rank's sentences, and its gradient, on threads."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import F32, F64, I64, U16, F32x2, F64x2, I64x2, aligned_zeros, signed
from memm_mpi.corpus.labels import UNKNOWN
from memm_mpi.dataset import Origin
from memm_mpi.features.bag_scoring import add_up_bags, spread_over_bags
from memm_mpi.features.cells import Layout
from memm_mpi.features.examples import ExamplePiece
from memm_mpi.features.padding import NO_TAG, padded_starts
from memm_mpi.features.scoring import BLOCK, Lookup, add_up_scores, new_scores, spread_residuals
from memm_mpi.kernels import Fixed, inline, kernel
from memm_mpi.kernels.compose import one_of
from memm_mpi.schema import Schema
from memm_mpi.spool import Spool
from memm_mpi.threads import Threads
from memm_mpi.training.objective.batches import batch_of
from memm_mpi.training.objective.common_sums import Tiers, drain_due
from memm_mpi.training.objective.losses import LOSSES
from memm_mpi.training.objective.losses.loss import TransitionScores, Workspace
from memm_mpi.training.objective.losses.softmax import SPILL, lanes_for
from memm_mpi.training.objective.padded_rows import PaddedRows

_BLOCK_LOSSES = [
    form for loss in LOSSES.values() for form in (loss.of_block, loss.of_partial_block)
]
_loss_of_block = one_of(_BLOCK_LOSSES)
_gather = one_of([add_up_scores, add_up_bags])
_scatter = one_of([spread_residuals, spread_over_bags])
_CACHE_LINE = 16  # In float32.


# One thread's pieces by number, each with blocks to do that are all whole or all partial.
_Share = list[tuple[int, I64x2]]


class _Task(NamedTuple):
    lookup: Lookup
    gold: U16
    blocks: I64x2  # Of whole sentences, as (start, stop, batch, whether a label is partial).
    common: Tiers
    done: int  # Positions that this thread has worked on before.
    margin: float


class _Worker(NamedTuple):
    """One thread's sums and working arrays."""

    gradient: F32
    common_sums: F64
    transition_sums: F64x2
    gold_counts: I64x2  # Of transitions, as (previous, next).
    gold: U16
    scores: F32x2
    workspace: Workspace


class Likelihood:
    def __init__(
        self,
        pieces: Spool[ExamplePiece],
        schema: Schema,
        layout: Layout,
        gradient: F32,
        origin: Origin,
        common: tuple[I64, I64],
        model_type: str,
        threads: Threads,
    ) -> None:
        """`common` is the weights of common features, and how often each occurs in the pieces."""
        self._gradient, self._threads, self._tags = gradient, threads, layout.tag_count
        self._loss, self._is_sparse = LOSSES[model_type], layout.is_sparse
        self._pieces, self._margin = pieces, schema.templates.margin
        self._strips, self._sparse = schema.plan.strips, layout.sparse
        self._padded = PaddedRows(layout, threads) if layout.is_sparse else None
        self._sum = gradient  # Of the threads' gradients.
        if self._padded:
            self._sparse, self._sum = self._padded.cells, self._padded.gradient
            common = self._padded.places[common[0]].astype(np.int64), common[1]
        blocks = [_blocks_of_sentences(piece, schema.plan.radius, origin) for piece in pieces]
        self._common = Tiers.of(*common, sum(int(_sizes(some).sum()) for some in blocks))
        self._shares = _share_out(blocks, threads)
        self._workers = [
            self._worker(share, aligned_zeros(len(self._sum)) if n else self._sum)
            for n, share in enumerate(self._shares)
        ]

    def _worker(self, share: _Share, gradient: F32) -> _Worker:
        longest, tags = max(_sizes(blocks).max() for _, blocks in share), self._tags
        pairs = (tags + 1) * tags
        block_sums = aligned_zeros(pairs + _CACHE_LINE)[:pairs]  # On cache lines of its own.
        return _Worker(
            gradient,
            common_sums=np.zeros(len(self._common.weights)),
            transition_sums=np.zeros((tags + 1, tags)),
            gold_counts=np.zeros((tags + 1 + _CACHE_LINE, tags), np.int64)[: tags + 1],
            gold=np.empty(longest + SPILL, np.uint16),
            scores=new_scores(longest, tags),
            workspace=Workspace(
                block_sums.reshape(-1, tags),
                scratch=new_scores(longest + 1, tags),
                constrained=new_scores(longest, tags),
            ),
        )

    def add_gradient(
        self, weights: F32, transitions: F32x2, batch: int | None
    ) -> tuple[float, F64x2]:
        """Add to the gradient vector. Returns the loss, and the gradient of the transitions.

        That is for one batch, or with None for all the sentences.
        """
        transition_scores = TransitionScores.of(transitions)
        if self._padded:
            weights = self._padded.pad(weights)

        def work(number: int) -> float:
            worker, loss, done = self._workers[number], 0.0, 0
            worker.common_sums[:] = worker.transition_sums[:] = worker.gold_counts[:] = 0
            for piece, blocks in _in_batch(self._shares[number], batch):
                task = self._task(self._pieces[piece], blocks, done)
                loss += self._work_on(task, worker, weights, transition_scores)
                done += int(_sizes(blocks).sum())
            return loss

        def merge(span: tuple[int, int]) -> None:
            for worker in self._workers[1:]:
                _move(worker.gradient[slice(*span)], self._sum[slice(*span)])

        loss = sum(self._threads.map(work, range(len(self._workers))), 0.0)
        if len(self._workers) > 1:
            self._threads.map(merge, self._threads.ranges(len(self._sum)))
        self._sum[self._common.weights] += sum(each.common_sums for each in self._workers)
        if self._padded:
            self._padded.move_gradient_to(self._gradient)
        sums = np.zeros((self._tags + 1, self._tags))
        gold_counts = np.zeros(sums.shape, np.int64)
        for worker in self._workers:
            sums += worker.transition_sums
            gold_counts += worker.gold_counts
        return self._loss.finish(loss, sums, transition_scores, gold_counts)

    def _work_on(
        self, task: _Task, worker: _Worker, weights: F32, transitions: TransitionScores
    ) -> float:
        is_partial = int(task.blocks[0, 3])
        of_block = self._loss.of_partial_block if is_partial else self._loss.of_block
        return _accumulate(
            weights,
            transitions,
            task,
            worker,
            self._tags,
            lanes_for(self._tags),
            self._is_sparse,
            task.lookup.bags.exist,
            _BLOCK_LOSSES.index(of_block),
            self._loss.learns_transitions,
            is_partial,
        )

    def _task(self, piece: ExamplePiece, blocks: I64x2, done: int) -> _Task:
        lookup = Lookup(self._strips, piece.row_numbers, self._sparse, piece.bags)
        return _Task(lookup, piece.tags, blocks, self._common, done, self._margin)


def _share_out(blocks: list[I64x2], threads: Threads) -> list[_Share]:
    """Give each thread a run of about as many positions. `blocks` are by piece."""
    every_block = np.concatenate([np.zeros((0, 4), np.int64), *blocks])
    piece_of = np.repeat(np.arange(len(blocks)), [len(some) for some in blocks])
    shares = []
    for part in threads.split(_sizes(every_block)):
        if part.stop > part.start:
            pieces, firsts = np.unique(piece_of[part], return_index=True)
            by_piece = np.split(every_block[part], firsts[1:])
            shares.append(_whole_and_partial(zip(pieces.tolist(), by_piece, strict=True)))
    return shares


def _whole_and_partial(pieces: Iterable[tuple[int, I64x2]]) -> _Share:
    return [
        (piece, blocks[blocks[:, 3] == has_partial])
        for piece, blocks in pieces
        for has_partial in sorted(set(blocks[:, 3]))
    ]


def _in_batch(share: _Share, batch: int | None) -> _Share:
    if batch is None:
        return share
    chosen = ((piece, blocks[blocks[:, 2] == batch]) for piece, blocks in share)
    return [(piece, blocks) for piece, blocks in chosen if len(blocks)]


def _blocks_of_sentences(piece: ExamplePiece, radius: int, origin: Origin) -> I64x2:
    """The runs of sentences of one batch that start within the same `BLOCK` positions."""
    starts, batches = padded_starts(piece.lengths, radius), batch_of(piece.sentence_ids, origin)
    firsts = np.flatnonzero(np.diff(starts // BLOCK, prepend=-1) | np.diff(batches, prepend=-1))
    lasts = np.append(firsts[1:], len(starts)) - 1
    stops = starts[lasts] + piece.lengths[lasts]
    is_partial = (piece.tags >= UNKNOWN) & (piece.tags != NO_TAG)
    has_partial = np.logical_or.reduceat(is_partial, starts[firsts])
    return np.column_stack([starts[firsts], stops, batches[firsts], has_partial])


def _sizes(blocks: I64x2) -> I64:
    return blocks[:, 1] - blocks[:, 0]


@kernel
def _accumulate(
    weights: F32,
    transitions: TransitionScores,
    task: _Task,
    worker: _Worker,
    tags: Fixed,
    lanes: Fixed,
    sparse: Fixed,
    has_bags: Fixed,
    loss_index: Fixed,
    learns_transitions: Fixed,
    is_partial: Fixed,
) -> float:
    """Gather scores, turn them into residuals, scatter those: a block at a time, in cache."""
    loss, done = 0.0, task.done
    for block in range(len(task.blocks)):
        start, stop = task.blocks[block, 0], task.blocks[block, 1]
        scores, gold = worker.scores[: stop - start], worker.gold
        _copy_tags(task.gold[start:stop], gold)
        _gather(has_bags, weights, task.lookup, start, scores, tags, sparse)
        loss += _loss_of_block(
            loss_index, scores, gold, task.margin, transitions, worker.workspace, tags, lanes
        )
        _scatter(has_bags, worker.gradient, task.lookup, start, scores, tags, sparse)
        if learns_transitions:
            _drain(worker.workspace.transition_sums, worker.transition_sums)
            if not is_partial:
                _count_transitions(task.gold[start:stop], worker.gold_counts)
        drain_due(task.common, done, done + stop - start, worker.gradient, worker.common_sums)
        done += stop - start
    return loss


@inline
def _copy_tags(tags: U16, target: U16) -> None:
    for i in range(len(tags)):
        target[i] = tags[i]
    for i in range(SPILL):
        target[len(tags) + i] = NO_TAG


@inline
def _count_transitions(gold: U16, counts: I64x2) -> None:
    previous = edge = len(counts) - 1
    for i in range(len(gold)):
        tag = edge if gold[i] == NO_TAG else signed(gold[i])
        if tag != edge:
            counts[previous, tag] += 1
        previous = tag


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
