"""Between the ranks' owned weights and one vector on rank 0, in the order that files use."""

from itertools import pairwise

import numpy as np

from memm_mpi.arrays import F32, bounds_of
from memm_mpi.features.rows import Rows, canonical_order, join_rows, row_sizes
from memm_mpi.training.parameters.packing import Runs, add_packed, pack
from memm_mpi.training.parameters.partition import Partition


class Gatherer:
    def __init__(self, partition: Partition) -> None:
        self._comm = partition.comm
        # On rank 0 only: each table's rows, the bounds of its weights, and each rank's runs.
        self.rows: list[Rows] = []
        self.bounds = [0]
        by_table = []
        for owned, width in zip(partition.owned_rows, partition.widths, strict=True):
            if parts := self._comm.gather(owned):
                rows = join_rows(parts)
                order = canonical_order(rows)
                self.rows.append(rows.take(order))
                sizes = row_sizes(self.rows[-1], width * partition.layout.tag_count)
                row_bounds = self.bounds[-1] + bounds_of(sizes)
                self.bounds.append(int(row_bounds[-1]))
                sentence_ids = np.empty_like(order)
                sentence_ids[order] = np.arange(len(order))
                ranks = pairwise(bounds_of(np.array([len(part) for part in parts])))
                by_table.append([Runs.of(row_bounds, sentence_ids[a:b]) for a, b in ranks])
        self._runs = [Runs.join(list(parts)) for parts in zip(*by_table, strict=True)]

    def gather(self, owned: F32) -> F32:
        """The whole vector on rank 0, and an empty one elsewhere."""
        whole = np.zeros(self.bounds[-1], np.float32)
        if not self._comm.is_root:
            self._comm.exchange({0: owned}, {})
        for rank, runs in enumerate(self._runs):
            part = runs.buffer() if rank else owned
            self._comm.exchange({}, {rank: part} if rank else {})
            add_packed(whole, runs, part)
        return whole

    def scatter(self, whole: F32, owned: F32) -> None:
        """Fill every rank's `owned` from rank 0's `whole`."""
        if not self._comm.is_root:
            self._comm.exchange({}, {0: owned})
        for rank, runs in enumerate(self._runs):
            part = runs.buffer() if rank else owned
            pack(whole, runs, part)
            self._comm.exchange({rank: part} if rank else {}, {})
