"""Between the ranks' owned weights and one vector on rank 0, in the order that files use."""

from itertools import pairwise

import numpy as np

from memm_mpi.arrays import F32, bounds_of
from memm_mpi.features.rows import Rows, canonical_order, join_rows, row_sizes
from memm_mpi.training.partition import Partition
from memm_mpi.training.runs import Runs, add_packed, pack


class Collection:
    def __init__(self, partition: Partition) -> None:
        self._team = partition.team
        # On rank 0 only: each table's rows, the bounds of its weights, and each rank's runs.
        self.rows: list[Rows] = []
        self.bounds = [0]
        by_table = []
        for owned, width in zip(partition.owned_rows, partition.widths, strict=True):
            if parts := self._team.gather(owned):
                rows = join_rows(parts)
                order = canonical_order(rows)
                self.rows.append(rows.take(order))
                sizes = row_sizes(self.rows[-1], width * partition.layout.tag_count)
                row_bounds = self.bounds[-1] + bounds_of(sizes)
                self.bounds.append(int(row_bounds[-1]))
                places = np.empty_like(order)
                places[order] = np.arange(len(order))
                ranks = pairwise(bounds_of(np.array([len(part) for part in parts])))
                by_table.append([Runs.of(row_bounds, places[a:b]) for a, b in ranks])
        self._runs = [Runs.join(list(parts)) for parts in zip(*by_table, strict=True)]

    def collect(self, owned: F32) -> F32:
        """The whole vector on rank 0, and an empty one elsewhere."""
        whole = np.zeros(self.bounds[-1], np.float32)
        if not self._team.is_root:
            self._team.swap({0: owned}, {})
        for rank, runs in enumerate(self._runs):
            part = runs.buffer() if rank else owned
            self._team.swap({}, {rank: part} if rank else {})
            add_packed(whole, runs, part)
        return whole

    def deal(self, whole: F32, owned: F32) -> None:
        """Fill every rank's `owned` from rank 0's `whole`."""
        if not self._team.is_root:
            self._team.swap({}, {0: owned})
        for rank, runs in enumerate(self._runs):
            part = runs.buffer() if rank else owned
            pack(whole, runs, part)
            self._team.swap({rank: part} if rank else {}, {})
