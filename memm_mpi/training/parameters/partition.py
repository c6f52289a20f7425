"""Where a rank's rows lie in its vector, and how weights and gradients travel between ranks.

A rank's vector holds the rows that it owns, table by table, and then its ghost rows: copies of
those that another rank owns, and that it uses or passes on. The optimiser steps only the owned
rows; the objective reads them all.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from memm_mpi.arrays import F32, I64, U32, U64, bounds_of
from memm_mpi.features.cells import Layout
from memm_mpi.features.hashing import locate
from memm_mpi.features.rows import Rows, frequency_class, join_rows, merge_rows, row_sizes
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.parallel.routes import hops
from memm_mpi.training.parameters.exchange import Collective, Relay, Stage
from memm_mpi.training.parameters.ownership import Crossing, agree_on_rows, by_frequency
from memm_mpi.training.parameters.packing import Runs


class Partition(ABC):
    def __init__(
        self, rounds: list[list[Rows]], widths: Sequence[int], tag_count: int, comm: Communicator
    ) -> None:
        """A round has rows of each table, and the first is owned. `widths` are the rows' cells."""
        self.comm, self.widths = comm, widths
        batches = [rows for tables in rounds for rows in tables]
        self.layout = comm.each(lambda: Layout(batches, widths, tag_count))
        spans, tables = self.layout.spans, len(widths)
        ends = zip(spans[::tables], spans[tables - 1 :: tables], strict=True)
        self._spans = [slice(first.start, last.stop) for first, last in ends]  # Of the rounds.
        self.owned, self.owned_rows = self._spans[0], rounds[0]

    @abstractmethod
    def update_ghosts(self, weights: F32) -> None:
        """Bring the ghost rows up to date."""

    @abstractmethod
    def sum_gradient(self, gradient: F32) -> None:
        """Add each ghost row's gradient to its owner's. Ghost rows may be left with part sums."""

    @abstractmethod
    def _message_sizes(self) -> list[int]:
        """How many numbers this rank puts into each message of those two exchanges."""

    def bytes_sent(self) -> int:
        return 4 * sum(self._message_sizes())

    def messages_sent(self) -> int:
        return sum(size > 0 for size in self._message_sizes())

    def cells_of(self, table: int, keys: U64) -> U32:
        """The first cell of each key's row, or 0 if it has none."""
        batches = range(table, len(self.layout.batches), len(self.widths))
        held = np.concatenate([self.layout.batches[batch]["key"] for batch in batches])
        cells = np.concatenate([*(self.layout.row_cells(batch)[:-1] for batch in batches), [0]])
        return cells[locate(keys, held)].astype(np.uint32)


class RootPartition(Partition):
    """Rank 0 owns every row, and every rank holds them all."""

    def __init__(
        self,
        used: list[Rows],
        widths: Sequence[int],
        tag_count: int,
        min_count: int,
        comm: Communicator,
    ) -> None:
        """`used` has each table's rows that occur on this rank."""
        kept = [_pool_on_root(rows, min_count, comm) for rows in used]
        rounds = [kept] if comm.is_root else [[rows[:0] for rows in kept], kept]
        super().__init__(rounds, widths, tag_count, comm)
        self._all = self._spans[-1]

    def update_ghosts(self, weights: F32) -> None:
        self.comm.broadcast_array(weights[self._all])

    def sum_gradient(self, gradient: F32) -> None:
        self.comm.reduce_array(gradient[self._all])

    def _message_sizes(self) -> list[int]:
        return [self._all.stop - self._all.start] if self.comm.size > 1 else []


class ShardedPartition(Partition):
    """Owners are spread over the ranks. A row that only one rank uses never travels.

    After the owned rows come the ghosts of common rows, and then a round of ghosts for each
    neighbour on the routes, so that what goes to a neighbour needs no packing.
    """

    def __init__(
        self,
        used: list[Rows],
        widths: Sequence[int],
        tag_count: int,
        min_count: int,
        comm: Communicator,
    ) -> None:
        """`used` has each table's rows that occur on this rank."""
        holdings = [agree_on_rows(rows, min_count, comm) for rows in used]
        common, routed, crossings = zip(*holdings, strict=True)
        mine, theirs, sizes = _divide(common, [width * tag_count for width in widths], comm)
        owned = [by_frequency(join_rows([*parts])) for parts in zip(mine, routed, strict=True)]
        by_hop = list(zip(*crossings, strict=True))
        leaving = [
            list(tables)
            for hop in by_hop
            for tables in zip(*(crossing.leaving for crossing in hop), strict=True)
        ]
        super().__init__([owned, theirs, *leaving], widths, tag_count, comm)

        _, common_ghosts, *routed_ghosts = self._spans
        self._stages: list[Stage] = []
        for hop, tables in zip(hops(comm.size), by_hop, strict=True):
            ahead = {(comm.rank + step) % comm.size: routed_ghosts.pop(0) for step in hop.steps}
            behind = [(comm.rank - step) % comm.size for step in hop.steps]
            self._stages.append(Relay(ahead, self._arriving(tables, behind), comm))
        if sizes.any():
            runs = Runs.join([self._runs(table, rows["key"]) for table, rows in enumerate(mine)])
            self._stages.append(Collective(runs, common_ghosts, sizes, comm))

    def _arriving(self, tables: Sequence[Crossing], senders: list[int]) -> dict[int, Runs]:
        """Where the rows lie whose gradients each sender brings."""
        parts: dict[int, list[Runs]] = {rank: [] for rank in senders}
        for table, crossing in enumerate(tables):
            runs, bounds = self._runs(table, crossing.arriving), bounds_of(crossing.arrivals)
            for rank in senders:
                part = slice(bounds[rank], bounds[rank + 1])
                parts[rank].append(Runs(runs.starts[part], runs.lengths[part]))
        return {rank: Runs.join(parts[rank]) for rank in senders}

    def _runs(self, table: int, keys: U64) -> Runs:
        cells = self.cells_of(table, keys).astype(np.int64)
        starts = self.layout.offsets(cells)
        return Runs(starts, self.layout.offsets(cells + self.widths[table]) - starts)

    def update_ghosts(self, weights: F32) -> None:
        for stage in reversed(self._stages):
            stage.update_ghosts(weights)

    def sum_gradient(self, gradient: F32) -> None:
        for stage in self._stages:
            stage.sum_gradient(gradient)

    def _message_sizes(self) -> list[int]:
        return [size for stage in self._stages for size in stage.message_sizes()]


def _pool_on_root(used: Rows, min_count: int, comm: Communicator) -> Rows:
    parts = comm.gather(used)

    def merge() -> Rows:
        rows = merge_rows(join_rows(parts))[0] if len(parts) > 1 else used
        order = np.argsort(frequency_class(rows), kind="stable")
        is_kept = (rows["count"] >= min_count) | rows["pinned"]
        return rows.take(order[is_kept[order]])

    return comm.from_root(merge)


def _divide(
    common: Sequence[Rows], full_sizes: list[int], comm: Communicator
) -> tuple[list[Rows], list[Rows], I64]:
    """Cut the common rows, table after table, into an equal stretch for each rank to own.

    Returns this rank's rows, the other ranks', and the number of weights in each stretch.
    """
    lengths = np.concatenate(list(map(row_sizes, common, full_sizes)))
    bounds = bounds_of(lengths)
    owners = bounds[:-1] * comm.size // (bounds[-1] + 1)
    is_mine = np.split(owners == comm.rank, np.cumsum([len(rows) for rows in common[:-1]], 0, int))
    mine = [rows[mask] for rows, mask in zip(common, is_mine, strict=True)]
    theirs = [rows[~mask] for rows, mask in zip(common, is_mine, strict=True)]
    return mine, theirs, np.bincount(owners, lengths, comm.size).astype(np.int64)
