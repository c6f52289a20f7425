"""Checks the sharded exchange against a dense sum, on the first so many of the launched ranks."""

import numpy as np
from mpi4py import MPI

from memm_mpi.arrays import expand_runs
from memm_mpi.features.rows import new_rows, to_full
from memm_mpi.parallel import routes
from memm_mpi.parallel.mpi import MpiCommunicator
from memm_mpi.training.parameters.partition import ShardedPartition

TAGS, WIDTHS, SIZES, MIN_COUNT = 4, [2, 1, 3, 1], [600, 0, 200, 3], 3


class Counting(MpiCommunicator):
    def exchange(self, outgoing, incoming):
        self.sent += [vector.nbytes for vector in outgoing.values() if len(vector)]
        super().exchange(outgoing, incoming)


class Table:
    """What every rank has of a table. All draw the same, so each knows the truth."""

    def __init__(self, random, ranks, size, width, is_sparse):
        self.pairs, self.is_sparse = width * TAGS, is_sparse
        self.uses = random.random((ranks, size)) < 1.2 * random.random(size) ** 2
        self.counts = self.uses * random.integers(1, 4, (ranks, size))
        self.pinned = self.uses & (random.random((ranks, size)) < 0.1)
        seen = random.random((ranks, size, self.pairs)) < (0.2 if is_sparse else 1)
        self.seen = self.uses[..., None] & seen
        self.is_kept = (self.counts.sum(0) >= MIN_COUNT) | self.pinned.any(0)
        # Whole numbers, which sum exactly in any order.
        self.gradients = self.seen * random.integers(1, 99, seen.shape)

    def used_by(self, rank):
        (values,) = np.nonzero(self.uses[rank])
        observed = np.packbits(self.seen[rank, values], axis=1) if self.is_sparse else None
        rows = new_rows(values[:, None].astype(np.uint32), self.counts[rank, values], observed)
        rows["pinned"] = self.pinned[rank, values]
        return rows

    def as_stored(self, numbers, values):
        return numbers[values][self.seen.any(0)[values]]


def places(partition, table, rows):
    cells = partition.cells_of(table, rows["key"]).astype(np.int64)
    starts, stops = (partition.layout.offsets(cells + n) for n in (0, WIDTHS[table]))
    return expand_runs(starts, stops - starts)


def check(comm, is_sparse):
    random, comm.sent = np.random.default_rng(comm.size), []
    tables = [
        Table(random, comm.size, *shape, is_sparse) for shape in zip(SIZES, WIDTHS, strict=True)
    ]
    used = [table.used_by(comm.rank) for table in tables]
    partition = ShardedPartition(used, WIDTHS, TAGS, MIN_COUNT, comm)
    kept = [rows[t.is_kept[rows["value"][:, 0]]] for t, rows in zip(tables, used, strict=True)]

    vector = np.zeros(partition.layout.size, np.float32)
    for number, (table, rows) in enumerate(zip(tables, kept, strict=True)):
        mine = table.as_stored(table.gradients[comm.rank], rows["value"][:, 0])
        vector[places(partition, number, rows)] = mine
    partition.sum_gradient(vector)
    for number, (table, rows) in enumerate(zip(tables, partition.owned_rows, strict=True)):
        values = rows["value"][:, 0]
        every_owned = np.sort(np.concatenate(comm.allgather(values)))
        assert np.array_equal(every_owned, np.flatnonzero(table.is_kept))
        assert np.array_equal(rows["count"], table.counts.sum(0)[values])
        summed = to_full(rows, vector[partition.layout.spans[number]], table.pairs)
        assert np.array_equal(summed, table.gradients.sum(0)[values])

    vector[partition.owned.stop :] = np.nan
    partition.update_ghosts(vector)
    for number, (table, rows) in enumerate(zip(tables, kept, strict=True)):
        expected = table.as_stored(table.gradients.sum(0), rows["value"][:, 0])
        assert np.array_equal(vector[places(partition, number, rows)], expected)

    assert partition.bytes_sent() == sum(comm.sent)
    assert partition.messages_sent() == len(comm.sent) == routes.most_messages(comm.size)
    total = comm.allreduce(np.array([0.1 * comm.rank]))
    assert np.isclose(total, 0.05 * comm.size * (comm.size - 1))
    assert len(set(comm.allgather(total.tobytes()))) == 1


world = MpiCommunicator()
# A prime and a square in two hops, a direct exchange, and three hops.
for ranks, radix in (11, 16), (9, 16), (3, 16), (10, 3):
    routes.MOST_RADIX = radix
    part = MPI.COMM_WORLD.Split(world.rank < ranks)
    if world.rank < ranks:
        check(Counting(part), is_sparse=False)
        check(Counting(part), is_sparse=True)
    world.barrier()
