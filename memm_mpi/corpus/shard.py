"""One rank's part of a corpus, in pieces of bounded size."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import accumulate, chain
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from memm_mpi.arrays import I64, Array, I64x2, bounds_of, expand_runs
from memm_mpi.corpus.attributed import Attributed
from memm_mpi.corpus.segmented import Segmented
from memm_mpi.corpus.tagged import Tagged
from memm_mpi.errors import InputError, MemmError
from memm_mpi.spool import Scratch, Spool
from memm_mpi.threads import split_evenly

Sentences: TypeAlias = Segmented | Tagged | Attributed

PIECE = 1 << 17  # Tokens. A piece has fewer than three times this, unless one sentence is long.


class Piece(NamedTuple):
    sentences: Sentences
    sentence_ids: I64  # Each sentence's number in the whole corpus.

    def select(self, keep: Array) -> "Piece":
        return Piece(self.sentences.select(keep), self.sentence_ids[keep])


def run_starts(sentence_ids: I64) -> I64:
    """Where each run of sentences starts that are neighbours in the corpus."""
    return np.flatnonzero(np.diff(sentence_ids, prepend=-2) != 1)


@dataclass
class Shard:
    """Nothing that it holds in memory is as long as the sentences are many."""

    spool: Spool[Sentences]
    total: int = 0  # Sentences in the whole corpus.
    runs: list[I64x2] = field(default_factory=list)  # By piece: (first id, sentences) of each run.
    tags: set[str] = field(default_factory=set)
    width: int = 0
    sentence_count: int = 0
    token_count: int = 0

    def __len__(self) -> int:
        return len(self.spool)

    def __getitem__(self, number: int) -> Piece:
        return Piece(self.spool[number], expand_runs(*self.runs[number].T))

    def __iter__(self) -> Iterator[Piece]:
        return map(self.__getitem__, range(len(self)))

    def drain(self) -> Iterator[Piece]:
        for sentences, runs in zip(self.spool.drain(), self.runs, strict=True):
            yield Piece(sentences, expand_runs(*runs.T))

    def append(self, piece: Piece) -> None:
        if len(ids := piece.sentence_ids):
            starts = run_starts(ids)
            self.runs.append(np.column_stack([ids[starts], np.diff(starts, append=len(ids))]))
            self.keep(piece.sentences)

    def keep(self, sentences: Sentences) -> None:
        """Their `runs` are for the caller to add."""
        self.spool.append(sentences)
        self.tags |= sentences.tag_names()
        self.width = sentences.width
        self.sentence_count += len(sentences.lengths)
        self.token_count += int(sentences.lengths.sum())


class ShardBuilder:
    """Collects this rank's parts of a corpus. Only all ranks together can number the sentences."""

    def __init__(self, join: Callable[[Iterable[Any]], Sentences], scratch: Scratch) -> None:
        self.failure: MemmError | None = None  # Of the disk. `finish` raises it on every rank.
        self._join, self._shard = join, Shard(scratch.spool())
        self._waiting: list[Sentences] = []
        self._waiting_tokens = 0
        self._parts: list[Counter[Any]] = [Counter()]  # By piece: the sentences of each part.

    def add(self, number: Any, sentences: Sentences) -> None:
        """`number` sorts the parts of all ranks, and never falls. The same again extends a part."""
        for some in _cut_small(sentences):
            self._waiting.append(some)
            self._waiting_tokens += int(some.lengths.sum())
            self._parts[-1][number] += len(some.lengths)
            if self._waiting_tokens >= PIECE:
                self._close_piece()

    def finish(self, allgather: Callable[[Any], list[Any]]) -> Shard:
        if self._waiting:
            self._close_piece()
        mine: Counter[Any] = Counter()
        for parts in self._parts:
            mine.update(parts)
        failures, by_rank = zip(*allgather((self.failure, mine)), strict=True)
        for failure in filter(None, failures):
            raise failure
        sizes = dict(sorted(chain.from_iterable(each.items() for each in by_rank)))
        if not sizes:
            raise InputError("the corpus has no sentences in it")
        next_id = dict(zip(sizes, accumulate(sizes.values(), initial=0), strict=False))
        for parts in self._parts[:-1]:
            self._shard.runs.append(np.array([(next_id[n], size) for n, size in parts.items()]))
            next_id.update({number: next_id[number] + size for number, size in parts.items()})
        self._shard.total = sum(sizes.values())
        return self._shard

    def _close_piece(self) -> None:
        try:
            if not self.failure:
                self._shard.keep(self._join(self._waiting))
        except MemmError as error:
            self.failure = error
        self._waiting, self._waiting_tokens = [], 0
        self._parts.append(Counter())


def _cut_small(sentences: Sentences) -> Iterator[Sentences]:
    bounds = bounds_of(sentences.lengths)
    for part in split_evenly(sentences.lengths, max(bounds[-1] // PIECE, 1)):
        if part.stop > part.start:
            yield sentences.part(part, slice(bounds[part.start], bounds[part.stop]))
