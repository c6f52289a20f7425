"""Which rank owns each row, and how weights and gradients travel between ranks.

A rank's vector holds the rows that it owns, table by table, and then those it borrows from each
other rank. The optimiser steps only what is owned; the objective reads all of it.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from memm_mpi.arrays import F32, I64, U32, U64, Array, bounds_of
from memm_mpi.features.cells import Layout
from memm_mpi.features.hashing import keys_of, locate
from memm_mpi.features.rows import Rows, frequency_class, join_rows, merge_rows
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.training.parameters.packing import Runs, add_packed, pack


class Partition(ABC):
    def __init__(
        self,
        used: list[Rows],
        widths: Sequence[int],
        tag_count: int,
        min_count: int,
        comm: Communicator,
    ) -> None:
        """`used` has each table's rows that occur on this rank, and `widths` their cell counts."""
        self.comm, self.widths, self._min_count = comm, widths, min_count
        by_table = [self._negotiate(rows) for rows in used]
        self.owners = [comm.rank, *(rank for rank in range(comm.size) if rank != comm.rank)]
        batches = [by_owner[owner] for owner in self.owners for by_owner in by_table]
        self.layout = comm.each(lambda: Layout(batches, widths, tag_count))
        spans, tables = self.layout.spans, len(widths)
        ends = zip(self.owners, spans[::tables], spans[tables - 1 :: tables], strict=True)
        self._spans = {owner: slice(first.start, last.stop) for owner, first, last in ends}
        self.owned = self._spans[comm.rank]
        self.owned_rows = batches[: len(widths)]

    @abstractmethod
    def _negotiate(self, used: Rows) -> list[Rows]:
        """The rows of one table that this rank will hold, by owner, with corpus-wide counts."""

    @abstractmethod
    def update_ghosts(self, weights: F32) -> None:
        """Bring the borrowed rows up to date."""

    @abstractmethod
    def sum_gradient(self, gradient: F32) -> None:
        """Add every borrower's part to the owned rows."""

    @abstractmethod
    def bytes_sent(self) -> int:
        """What this rank puts into those two exchanges."""

    def cells_of(self, table: int, keys: U64) -> U32:
        """The first cell of each key's row, or 0 if it has none."""
        batches = range(table, len(self.layout.batches), len(self.widths))
        held = np.concatenate([self.layout.batches[batch]["key"] for batch in batches])
        cells = np.concatenate([*(self.layout.row_cells(batch)[:-1] for batch in batches), [0]])
        return cells[locate(keys, held)].astype(np.uint32)

    def _is_kept(self, rows: Rows) -> Array:
        return (rows["count"] >= self._min_count) | rows["pinned"]


class RootPartition(Partition):
    """Rank 0 owns every row, and every rank holds them all."""

    def _negotiate(self, used: Rows) -> list[Rows]:
        parts = self.comm.gather(used)

        def merge() -> Rows:
            rows = merge_rows(join_rows(parts))[0] if len(parts) > 1 else used
            order = np.argsort(frequency_class(rows), kind="stable")
            return rows.take(order[self._is_kept(rows)[order]])

        return [self.comm.from_root(merge), *[used[:0]] * (self.comm.size - 1)]

    def update_ghosts(self, weights: F32) -> None:
        self.comm.broadcast_array(weights[self._spans[0]])

    def sum_gradient(self, gradient: F32) -> None:
        self.comm.reduce_array(gradient[self._spans[0]])

    def bytes_sent(self) -> int:
        return 4 * (self._spans[0].stop - self._spans[0].start) if self.comm.size > 1 else 0


class ShardedPartition(Partition):
    """A row is owned by one of the ranks that use it, so one that only one uses never travels."""

    def __init__(
        self,
        used: list[Rows],
        widths: Sequence[int],
        tag_count: int,
        min_count: int,
        comm: Communicator,
    ) -> None:
        super().__init__(used, widths, tag_count, min_count, comm)
        self._borrowed = {
            rank: span
            for rank, span in self._spans.items()
            if rank != comm.rank and span.stop > span.start
        }
        by_table = [self._lend(table) for table in range(len(widths))]
        lent = enumerate(Runs.join(list(parts)) for parts in zip(*by_table, strict=True))
        self._lent = {rank: runs for rank, runs in lent if runs.lengths.any()}
        self._buffers = {rank: runs.buffer() for rank, runs in self._lent.items()}

    def _negotiate(self, used: Rows) -> list[Rows]:
        """Each key has a referee, found by its hash, who pools the counts and picks the owner."""
        comm = self.comm
        referees = (used["key"] >> 24) % comm.size
        order, bounds = _group(referees, comm.size)
        claims = comm.alltoall(_split(used.take(order), bounds))

        sizes = np.array([len(claim) for claim in claims])
        rows, where = merge_rows(join_rows(claims))
        claimants = np.repeat(np.arange(comm.size, dtype=np.uint32), sizes)
        lots = (
            keys_of(np.column_stack([where.astype(np.uint32), claimants])) >> 32 << 32 | claimants
        )
        winners = np.full(len(rows), np.iinfo(np.uint64).max, np.uint64)
        np.minimum.at(winners, where, lots)
        verdicts = (rows.take(where), winners[where].astype(np.uint32))
        replies = comm.alltoall(
            list(zip(*(_split(v, bounds_of(sizes)) for v in verdicts), strict=True))
        )

        # Back into the order of first use, in which rare rows are then read from memory.
        restore = np.empty_like(order)
        restore[order] = np.arange(len(order))
        held = join_rows([rows for rows, _ in replies]).take(restore)
        owners = np.concatenate([owners for _, owners in replies])[restore]
        order = np.argsort(frequency_class(held), kind="stable")
        order = order[self._is_kept(held)[order]]
        by_owner, bounds = _group(owners[order], comm.size)
        return _split(held.take(order[by_owner]), bounds)

    def _lend(self, table: int) -> list[Runs]:
        """Where the rows of a table lie that each rank borrows from this one."""
        batches = self.layout.batches[table :: len(self.widths)]
        wanted = {
            owner: rows["key"].copy() for owner, rows in zip(self.owners, batches, strict=True)
        }
        wanted[self.comm.rank] = np.zeros(0, np.uint64)
        asked = self.comm.alltoall([wanted[rank] for rank in range(self.comm.size)])
        rows = locate(np.concatenate(asked), batches[0]["key"])
        row_bounds = self.layout.row_bounds(table)
        parts = _split(rows, bounds_of(np.array([len(keys) for keys in asked])))
        return [Runs.of(row_bounds, part) for part in parts]

    def update_ghosts(self, weights: F32) -> None:
        for rank, runs in self._lent.items():
            pack(weights, runs, self._buffers[rank])
        self.comm.exchange(
            self._buffers, {rank: weights[span] for rank, span in self._borrowed.items()}
        )

    def sum_gradient(self, gradient: F32) -> None:
        self.comm.exchange(
            {rank: gradient[span] for rank, span in self._borrowed.items()}, self._buffers
        )
        for rank, runs in self._lent.items():  # In rank order, so that the sums are repeatable.
            add_packed(gradient, runs, self._buffers[rank])

    def bytes_sent(self) -> int:
        borrowed = sum(span.stop - span.start for span in self._borrowed.values())
        return 4 * (borrowed + sum(map(len, self._buffers.values())))


def _group(ranks: Array, size: int) -> tuple[I64, I64]:
    """The stable order that groups items by rank, and the bounds of the groups."""
    ranks = ranks.astype(np.min_scalar_type(size))
    return np.argsort(ranks, kind="stable"), bounds_of(np.bincount(ranks, None, size))


def _split(items: Array, bounds: I64) -> list[Array]:
    return [items[start:stop] for start, stop in pairwise(bounds)]
