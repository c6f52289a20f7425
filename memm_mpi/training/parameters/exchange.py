"""The stages in which sharded gradients go to the rows' owners, and weights come back."""

from typing import Protocol

import numpy as np

from memm_mpi.arrays import F32, I64
from memm_mpi.parallel.collectives import Blocks
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.training.parameters.packing import Runs, add_packed, pack


class Stage(Protocol):
    def sum_gradient(self, gradient: F32) -> None: ...

    def update_ghosts(self, weights: F32) -> None: ...

    def message_sizes(self) -> list[int]:
        """The length of each message that this rank sends in the two."""


class Relay:
    """One hop of the routes."""

    def __init__(
        self, ahead: dict[int, slice], behind: dict[int, Runs], comm: Communicator
    ) -> None:
        """By neighbour: the ghosts that it is nearer the owner of, or the rows that it copies."""
        self._ahead, self._behind, self._comm = ahead, behind, comm
        self._buffers = {rank: runs.buffer() for rank, runs in behind.items()}

    def sum_gradient(self, gradient: F32) -> None:
        self._comm.exchange(self._ghosts_in(gradient), self._buffers)
        for rank, runs in self._behind.items():  # In a fixed order, so that sums are repeatable.
            add_packed(gradient, runs, self._buffers[rank])

    def update_ghosts(self, weights: F32) -> None:
        for rank, runs in self._behind.items():
            pack(weights, runs, self._buffers[rank])
        self._comm.exchange(self._buffers, self._ghosts_in(weights))

    def message_sizes(self) -> list[int]:
        ghosts = [span.stop - span.start for span in self._ahead.values()]
        return [*ghosts, *map(len, self._buffers.values())]

    def _ghosts_in(self, vector: F32) -> dict[int, F32]:
        return {rank: vector[span] for rank, span in self._ahead.items()}


class Collective:
    """The common rows, which every rank holds."""

    def __init__(self, owned: Runs, ghosts: slice, sizes: I64, comm: Communicator) -> None:
        """`ghosts` lie in order of owner, and `sizes` says how many weights each rank owns."""
        self._owned, self._blocks = owned, Blocks(sizes, comm)
        middle = ghosts.start + int(sizes[: comm.rank].sum())
        self._of_lower, self._of_higher = slice(ghosts.start, middle), slice(middle, ghosts.stop)

    def sum_gradient(self, gradient: F32) -> None:
        blocks = self._blocks
        blocks.own[:] = 0
        np.concatenate([gradient[self._of_higher], gradient[self._of_lower]], out=blocks.others)
        blocks.reduce_scatter()
        add_packed(gradient, self._owned, blocks.own)

    def update_ghosts(self, weights: F32) -> None:
        blocks = self._blocks
        pack(weights, self._owned, blocks.own)
        blocks.allgather()
        higher = self._of_higher.stop - self._of_higher.start
        weights[self._of_higher], weights[self._of_lower] = np.split(blocks.others, [higher])

    def message_sizes(self) -> list[int]:
        return self._blocks.message_sizes()
