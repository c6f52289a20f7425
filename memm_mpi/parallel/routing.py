"""Taking questions to the ranks that can answer them, and bringing the answers back."""

import numpy as np

from memm_mpi.arrays import I64, Array, bounds_of
from memm_mpi.parallel.communicator import Communicator


def group_by_rank(ranks: Array, size: int) -> list[I64]:
    """For each rank, the indices at which `ranks` names it."""
    ranks = ranks.astype(np.min_scalar_type(size))
    bounds = bounds_of(np.bincount(ranks, minlength=size))
    return np.split(np.argsort(ranks, kind="stable"), bounds[1:-1])


class Routes:
    """Every rank must call `send` and then `reply`."""

    def __init__(self, ranks: Array, comm: Communicator) -> None:
        """`ranks` has each question's destination."""
        self._comm, self._groups = comm, group_by_rank(ranks, comm.size)

    def send(self, questions: Array) -> Array:
        """Returns the questions that came to this rank."""
        arrived = self._comm.alltoall([questions[group] for group in self._groups])
        self._bounds = bounds_of(np.array([len(some) for some in arrived]))
        return np.concatenate(arrived)

    def reply(self, answers: Array) -> Array:
        """Given an answer to each of those, returns the answer to each of this rank's own."""
        arrived = np.concatenate(self._comm.alltoall(np.split(answers, self._bounds[1:-1])))
        in_order = np.empty_like(arrived)
        in_order[np.concatenate(self._groups)] = arrived
        return in_order
