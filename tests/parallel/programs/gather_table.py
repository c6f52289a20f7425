"""Tables dealt out at random must come back as one process would sort them, in small pieces."""

import numpy as np

from memm_mpi.features.rows import new_rows, row_sizes
from memm_mpi.parallel.launch import launched_communicator
from memm_mpi.storage.version1 import row_keys
from memm_mpi.training.parameters import gather

gather.PIECE_WEIGHTS = 2000
comm, chance = launched_communicator(), np.random.default_rng(0)


def check(count, observed_bytes, owners):
    values = chance.permutation(2 * count).astype(np.uint32).reshape(count, 2)
    observed = chance.integers(0, 256, (count, observed_bytes), np.uint8)
    rows = new_rows(values, chance.zipf(2, count), observed)
    by_row = [chance.random(size, np.float32) for size in row_sizes(rows, 16)]

    def weights_of(numbers):
        return np.concatenate([np.zeros(0, np.float32), *(by_row[row] for row in numbers)])

    mine, order = (
        np.flatnonzero(chance.choice(owners, count) == comm.rank),
        np.argsort(row_keys(rows)),
    )
    table = gather.TableGatherer(comm, rows[mine], 16)
    pieces, symbols = [*table.gather(weights_of(mine))], [*table.gather_field(values[mine])]
    assert max(map(len, pieces)) < 2 * gather.PIECE_WEIGHTS
    if comm.is_root:
        np.testing.assert_array_equal(np.concatenate(pieces), weights_of(order))
        np.testing.assert_array_equal(np.concatenate(symbols), values[order])
    restored = np.ones_like(weights_of(mine))
    for empty, piece in zip(table.scatter(restored), pieces, strict=True):
        empty[:] = piece
    np.testing.assert_array_equal(restored, weights_of(mine))


with comm.guard():
    for owners in range(comm.size), [0], [0, comm.size - 1], [1]:
        for count, observed_bytes in (0, 0), (1, 2), (1000, 0), (1000, 2):
            check(count, observed_bytes, owners)
