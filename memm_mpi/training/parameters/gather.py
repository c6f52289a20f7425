"""Between the ranks' owned weights and one vector on rank 0, in the order that files use."""

from itertools import pairwise

import numpy as np

from memm_mpi.arrays import F32, bounds_of
from memm_mpi.features.rows import Rows, join_rows, row_sizes
from memm_mpi.features.templates import TemplateSet
from memm_mpi.storage.version1 import row_order, table_order
from memm_mpi.training.parameters.packing import Runs, add_packed, pack
from memm_mpi.training.parameters.partition import Partition


class Gatherer:
    def __init__(self, partition: Partition, templates: TemplateSet) -> None:
        self._comm = partition.comm
        # On rank 0 only: each table's rows and the span of its weights, and each rank's runs.
        self.rows: dict[int, Rows] = {}
        self.spans: dict[int, slice] = {}
        self.size = 0
        transitions = range(len(templates.tables), len(partition.widths))
        by_table = []
        for table in (*table_order(templates), *transitions):
            if parts := self._comm.gather(partition.owned_rows[table]):
                row_size = partition.widths[table] * partition.layout.tag_count
                by_table.append(self._append(table, parts, row_size))
        self._runs = [Runs.join(list(parts)) for parts in zip(*by_table, strict=True)]

    def _append(self, table: int, parts: list[Rows], row_size: int) -> list[Runs]:
        """Returns where each rank's rows of this table go."""
        rows = join_rows(parts)
        order = row_order(rows)
        self.rows[table] = rows.take(order)
        row_bounds = self.size + bounds_of(row_sizes(self.rows[table], row_size))
        self.spans[table], self.size = slice(self.size, int(row_bounds[-1])), int(row_bounds[-1])
        destinations = np.empty_like(order)
        destinations[order] = np.arange(len(order))
        by_rank = pairwise(bounds_of(np.array([len(part) for part in parts])))
        return [Runs.of(row_bounds, destinations[start:stop]) for start, stop in by_rank]

    def gather(self, owned: F32) -> F32:
        """The whole vector on rank 0, and an empty one elsewhere."""
        whole = np.zeros(self.size, np.float32)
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
