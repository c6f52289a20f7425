"""Which rank owns each row, and how weights and gradients travel between ranks.

A rank's vector holds the rows that it owns, table by table, and then its ghost rows: copies of
those that it uses and another rank owns. The optimiser steps only the owned rows; the objective
reads them all.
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

_HIGH_HALF = np.uint64(0xFFFFFFFF_00000000)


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
        by_table = [self._assign_owners(rows) for rows in used]
        self.owners = [comm.rank, *(rank for rank in range(comm.size) if rank != comm.rank)]
        batches = [by_owner[owner] for owner in self.owners for by_owner in by_table]
        self.layout = comm.each(lambda: Layout(batches, widths, tag_count))
        spans, tables = self.layout.spans, len(widths)
        first_tables, last_tables = spans[::tables], spans[tables - 1 :: tables]
        ends = zip(self.owners, first_tables, last_tables, strict=True)
        self._spans = {owner: slice(first.start, last.stop) for owner, first, last in ends}
        self.owned = self._spans[comm.rank]
        self.owned_rows = batches[: len(widths)]

    @abstractmethod
    def _assign_owners(self, used: Rows) -> list[Rows]:
        """The rows of one table that this rank will hold, by owner, with corpus-wide counts."""

    @abstractmethod
    def update_ghosts(self, weights: F32) -> None:
        """Bring the ghost rows up to date."""

    @abstractmethod
    def sum_gradient(self, gradient: F32) -> None:
        """Add each ghost row's gradient to its owner's."""

    @abstractmethod
    def bytes_sent(self) -> int:
        """What this rank puts into those two exchanges."""

    def cells_of(self, table: int, keys: U64) -> U32:
        """The first cell of each key's row, or 0 if it has none."""
        batches = range(table, len(self.layout.batches), len(self.widths))
        held = np.concatenate([self.layout.batches[batch]["key"] for batch in batches])
        cells = np.concatenate([*(self.layout.row_cells(batch)[:-1] for batch in batches), [0]])
        return cells[locate(keys, held)].astype(np.uint32)

    def _kept_by_frequency(self, rows: Rows) -> I64:
        """The indices of the rows that are kept, in order of frequency class."""
        is_kept = (rows["count"] >= self._min_count) | rows["pinned"]
        order = np.argsort(frequency_class(rows), kind="stable")
        return order[is_kept[order]]


class RootPartition(Partition):
    """Rank 0 owns every row, and every rank holds them all."""

    def _assign_owners(self, used: Rows) -> list[Rows]:
        parts = self.comm.gather(used)

        def merge() -> Rows:
            rows = merge_rows(join_rows(parts))[0] if len(parts) > 1 else used
            return rows.take(self._kept_by_frequency(rows))

        of_other_ranks = [used[:0]] * (self.comm.size - 1)
        return [self.comm.from_root(merge), *of_other_ranks]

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
        self._ghosts = {
            rank: span
            for rank, span in self._spans.items()
            if rank != comm.rank and span.stop > span.start
        }
        by_table = [self._find_ghosted(table) for table in range(len(widths))]
        by_rank = [Runs.join(list(parts)) for parts in zip(*by_table, strict=True)]
        # The owned rows of which each other rank has ghosts.
        self._ghosted = {rank: runs for rank, runs in enumerate(by_rank) if runs.lengths.any()}
        self._buffers = {rank: runs.buffer() for rank, runs in self._ghosted.items()}

    def _assign_owners(self, used: Rows) -> list[Rows]:
        """A key's hash names its rendezvous rank, which pools the counts and picks the owner."""
        comm = self.comm
        rendezvous_ranks = (used["key"] >> 24) % comm.size
        order, bounds = _group(rendezvous_ranks, comm.size)
        requests = comm.alltoall(_split(used.take(order), bounds))
        replies = comm.alltoall(_pool_and_pick_owners(requests))

        # Back into the order of first use, in which rare rows are then read from memory.
        restore = np.empty_like(order)
        restore[order] = np.arange(len(order))
        held = join_rows([rows for rows, _ in replies]).take(restore)
        owners = np.concatenate([owners for _, owners in replies])[restore]
        kept = self._kept_by_frequency(held)
        by_owner, bounds = _group(owners[kept], comm.size)
        return _split(held.take(kept[by_owner]), bounds)

    def _find_ghosted(self, table: int) -> list[Runs]:
        """For each rank, where the owned rows of a table lie of which it has ghosts."""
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
        for rank, runs in self._ghosted.items():
            pack(weights, runs, self._buffers[rank])
        self.comm.exchange(self._buffers, self._ghosts_in(weights))

    def sum_gradient(self, gradient: F32) -> None:
        self.comm.exchange(self._ghosts_in(gradient), self._buffers)
        for rank, runs in self._ghosted.items():  # In rank order, so that the sums are repeatable.
            add_packed(gradient, runs, self._buffers[rank])

    def bytes_sent(self) -> int:
        ghosts = sum(span.stop - span.start for span in self._ghosts.values())
        return 4 * (ghosts + sum(map(len, self._buffers.values())))

    def _ghosts_in(self, vector: F32) -> dict[int, F32]:
        return {owner: vector[span] for owner, span in self._ghosts.items()}


def _pool_and_pick_owners(requests: list[Rows]) -> list[tuple[Rows, U32]]:
    """For each rank, the rows that it sent with their counts pooled, and each row's owner."""
    sizes = np.array([len(request) for request in requests])
    senders = np.repeat(np.arange(len(requests), dtype=np.uint32), sizes)
    rows, row_numbers = merge_rows(join_rows(requests))
    # The owner is the sender with the least hash of (row, sender), which spreads rows evenly.
    # The sender rides in the hash's low half, so that one minimum finds both.
    hashes = keys_of(np.column_stack([row_numbers.astype(np.uint32), senders]))
    priorities = (hashes & _HIGH_HALF) | senders
    least = np.full(len(rows), np.iinfo(np.uint64).max, np.uint64)
    np.minimum.at(least, row_numbers, priorities)
    owners = least[row_numbers].astype(np.uint32)
    bounds = bounds_of(sizes)
    return list(zip(_split(rows.take(row_numbers), bounds), _split(owners, bounds), strict=True))


def _group(ranks: Array, size: int) -> tuple[I64, I64]:
    """The stable order that groups items by rank, and the bounds of the groups."""
    ranks = ranks.astype(np.min_scalar_type(size))
    return np.argsort(ranks, kind="stable"), bounds_of(np.bincount(ranks, minlength=size))


def _split(items: Array, bounds: I64) -> list[Array]:
    return [items[start:stop] for start, stop in pairwise(bounds)]
