"""Reduce-scatter and allgather, in log2(ranks) messages each and the fewest possible bytes.

MPI has both, but may send a long vector in a message for every rank, and picks its own order of
addition.
"""

import numpy as np

from memm_mpi.arrays import I64, bounds_of
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.parallel.routes import doubling_steps


class Blocks:
    """A vector with a block for each rank: first this rank's, then the rest round the ring."""

    def __init__(self, sizes: I64, comm: Communicator) -> None:
        """`sizes` are those of the blocks, by rank."""
        self._comm = comm
        bounds = bounds_of(np.roll(sizes, -comm.rank))
        self.vector = np.empty(bounds[-1], np.float32)
        self.own, self.others = np.split(self.vector, [bounds[1]])
        # This rank's far blocks are the near blocks of the rank a step ahead.
        self._steps = []
        for step in doubling_steps(comm.size):
            blocks = min(step, comm.size - step)
            near = self.vector[: bounds[blocks]]
            far = self.vector[bounds[step] : bounds[step + blocks]]
            behind, ahead = (comm.rank - step) % comm.size, (comm.rank + step) % comm.size
            self._steps.append((behind, near, ahead, far))
        self._received = np.empty(max(len(near) for _, near, _, _ in self._steps), np.float32)

    def reduce_scatter(self) -> None:
        """Make `own` the sum of that block over all ranks. `others` is spoilt."""
        for behind, near, ahead, far in reversed(self._steps):
            received = self._received[: len(near)]
            self._comm.exchange({ahead: far}, {behind: received})
            near += received

    def allgather(self) -> None:
        """Fill `others` with each rank's `own`."""
        for behind, near, ahead, far in self._steps:
            self._comm.exchange({behind: near}, {ahead: far})

    def message_sizes(self) -> list[int]:
        """The length of each message that this rank sends in the two."""
        return [len(part) for _, near, _, far in self._steps for part in (near, far)]
