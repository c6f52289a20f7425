"""Between the rows that ranks own and the order that files use, a few megabytes at a time.

This is a sample sort. Splitters cut a table's order into pieces, and each piece has a sorter: a
rank that collects everyone's share of it and merges them. Rank 0 has the file to see to, so it
sorts nothing and meets only finished pieces. In one round each sorter has one piece.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np

from memm_mpi.arrays import F32, I64, U64, Array, bounds_of
from memm_mpi.features.rows import Rows, row_sizes
from memm_mpi.features.templates import TemplateSet
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.storage.version1 import row_keys, table_order
from memm_mpi.training.parameters.packing import Runs, add_packed, pack
from memm_mpi.training.parameters.partition import Partition

T = TypeVar("T")

PIECE_WEIGHTS = 1 << 19
_SAMPLES_PER_PIECE = 32


class _Piece(NamedTuple):
    sorter: int
    size: int  # Its weights, on all ranks.
    rows: I64  # This rank's share of it, in order,
    runs: Runs  # and where their weights lie.


@dataclass
class _Merge:
    """How a sorter puts in order the shares of a piece, which lie end to end by rank."""

    shares: list[slice]  # Of the weights.
    rows: I64
    runs: Runs

    @classmethod
    def of(cls, keys: list[U64], sizes: list[I64]) -> "_Merge":
        rows = np.argsort(np.concatenate(keys))
        bounds = bounds_of(np.array([share.sum() for share in sizes]))
        shares = [slice(start, stop) for start, stop in pairwise(bounds)]
        return cls(shares, rows, Runs.of(bounds_of(np.concatenate(sizes)), rows))

    def by_rank(self, weights: F32) -> dict[int, F32]:
        shares = enumerate(self.shares)
        return {rank: weights[share] for rank, share in shares if share.stop > share.start}


class TableGatherer:
    """One table. Every rank must run each generator to its end; only rank 0's pieces are full."""

    def __init__(self, comm: Communicator, rows: Rows, full_size: int) -> None:
        """`rows` are those that this rank owns. `full_size` is a row's cells times the tags."""
        sizes = row_sizes(rows, full_size)
        totals = comm.allreduce(np.array([len(rows), sizes.sum(), len(rows) * comm.rank], float))
        self.row_count, self.size, is_spread = map(int, totals)
        self._comm = comm if is_spread else Communicator()  # Rank 0's own rows need not travel.

        keys = row_keys(rows)
        splitters = self._splitters(keys)
        order = np.argsort(keys)
        cuts = np.searchsorted(keys, splitters, sorter=order)
        bounds, shares = bounds_of(sizes), np.split(order, cuts)
        runs = [Runs.of(bounds, share) for share in shares]
        piece_sizes = self._comm.allreduce(np.array([each.lengths.sum() for each in runs], float))
        sorters = range(1, self._comm.size) or range(1)
        pieces = [
            _Piece(sorters[number % len(sorters)], int(size), shares[number], runs[number])
            for number, size in enumerate(piece_sizes)
        ]
        self._rounds = [
            pieces[at : at + len(sorters)] for at in range(0, len(pieces), len(sorters))
        ]
        self._merges = [self._plan_merge(pieces, keys) for pieces in self._rounds]

    def _splitters(self, keys: U64) -> U64:
        """The keys are hashes, so any of them are a fair sample."""
        piece_rows = PIECE_WEIGHTS * self.row_count // max(self.size, 1)
        step = max(1, piece_rows // _SAMPLES_PER_PIECE)
        sample = np.sort(np.concatenate(self._comm.allgather(keys[::step].copy())))
        return sample[_SAMPLES_PER_PIECE::_SAMPLES_PER_PIECE]

    def _plan_merge(self, pieces: list[_Piece], keys: U64) -> _Merge | None:
        """None if this rank has nothing to merge in this round."""
        if self._comm.size == 1:
            return None
        shares = self._deal({p.sorter: (keys[p.rows], p.runs.lengths) for p in pieces})
        return _Merge.of(*map(list, zip(*shares, strict=True))) if shares else None

    def _deal(self, by_sorter: dict[int, T]) -> list[T]:
        """Each rank's share of this rank's piece, if it has one."""
        received = self._comm.alltoall([by_sorter.get(rank) for rank in range(self._comm.size)])
        return [share for share in received if share is not None]

    def gather_field(self, field: Array) -> Iterator[Array]:
        """`field` has an item for each of this rank's rows."""
        comm, field = self._comm, np.ascontiguousarray(field)  # Or each `take` would copy it.
        for pieces, merge in zip(self._rounds, self._merges, strict=True):
            shares = self._deal({piece.sorter: field.take(piece.rows, axis=0) for piece in pieces})
            for piece in pieces:
                if merge and piece.sorter == comm.rank:
                    comm.send(np.concatenate(shares).take(merge.rows, axis=0), 0)
                if comm.is_root:
                    yield comm.receive(piece.sorter) if piece.sorter else shares[0]
                else:
                    yield field[:0]

    def gather(self, weights: F32) -> Iterator[F32]:
        """`weights` are those of this rank's rows."""
        comm = self._comm
        for pieces, merge in zip(self._rounds, self._merges, strict=True):
            shares = {piece.sorter: _packed(weights, piece.runs) for piece in pieces}
            if comm.size == 1:
                yield shares[0]
                continue
            unmerged = merge.runs.buffer() if merge else weights[:0]
            self._trade(shares, merge.by_rank(unmerged) if merge else {})
            merged = _packed(unmerged, merge.runs) if merge else unmerged
            for piece in pieces:
                whole = np.empty(piece.size * comm.is_root, np.float32)
                if piece.sorter == comm.rank:
                    comm.exchange({0: merged}, {})
                elif comm.is_root:
                    comm.exchange({}, {piece.sorter: whole})
                yield whole

    def scatter(self, weights: F32) -> Iterator[F32]:
        """The reverse of `gather`: rank 0 fills each piece before it asks for the next."""
        comm = self._comm
        weights[:] = 0
        for pieces, merge in zip(self._rounds, self._merges, strict=True):
            shares = {piece.sorter: piece.runs.buffer() for piece in pieces}
            if comm.size == 1:
                yield shares[0]
            else:
                merged = merge.runs.buffer() if merge else weights[:0]
                for piece in pieces:
                    yield (whole := np.zeros(piece.size * comm.is_root, np.float32))
                    if piece.sorter == comm.rank:
                        comm.exchange({}, {0: merged})
                    elif comm.is_root:
                        comm.exchange({piece.sorter: whole}, {})
                self._trade(merge.by_rank(_unpacked(merged, merge.runs)) if merge else {}, shares)
            for piece in pieces:
                add_packed(weights, piece.runs, shares[piece.sorter])

    def _trade(self, outgoing: dict[int, F32], incoming: dict[int, F32]) -> None:
        """As `exchange`, but a rank may name itself."""
        me = self._comm.rank
        if me in outgoing and me in incoming:
            incoming[me][:] = outgoing[me]
        self._comm.exchange(_abroad(outgoing, me), _abroad(incoming, me))


class Gatherer:
    """The vector of owned weights, all tables in turn."""

    def __init__(self, partition: Partition, templates: TemplateSet) -> None:
        transitions = range(len(templates.tables), len(partition.widths))
        self._tables = []
        for table in (*table_order(templates), *transitions):
            full_size = partition.widths[table] * partition.layout.tag_count
            gatherer = TableGatherer(partition.comm, partition.owned_rows[table], full_size)
            self._tables.append((gatherer, _owned_span(partition, table)))
        self.size = sum(gatherer.size for gatherer, _ in self._tables)

    def gather(self, owned: F32) -> Iterator[F32]:
        for gatherer, span in self._tables:
            yield from gatherer.gather(owned[span])

    def scatter(self, owned: F32) -> Iterator[F32]:
        for gatherer, span in self._tables:
            yield from gatherer.scatter(owned[span])


def _owned_span(partition: Partition, table: int) -> slice:
    """Where a table's weights lie among those that this rank owns."""
    span, start = partition.layout.spans[table], partition.owned.start
    return slice(span.start - start, span.stop - start)


def through_root(comm: Communicator, pieces: Iterator[Any], use: Callable[[], T]) -> T | None:
    """Rank 0 calls `use`, which draws on `pieces`. If that fails, every rank gets its error."""

    def run() -> T | None:
        try:
            return use() if comm.is_root else None
        finally:
            for _ in pieces:  # The others wait on rank 0, even if its disk is full.
                pass

    return comm.each(run)


def _packed(weights: F32, runs: Runs) -> F32:
    pack(weights, runs, packed := runs.buffer())
    return packed


def _unpacked(packed: F32, runs: Runs) -> F32:
    add_packed(weights := np.zeros_like(packed), runs, packed)
    return weights


def _abroad(buffers: dict[int, F32], me: int) -> dict[int, F32]:
    return {rank: buffer for rank, buffer in buffers.items() if rank != me and len(buffer)}
