"""The ranks of a job. This class is a job of one rank; `MpiCommunicator` is the same over MPI."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar, cast

from memm_mpi.errors import MemmError

if TYPE_CHECKING:  # `--help` comes this way, and should not wait for NumPy.
    from memm_mpi.arrays import F32, F64, I64, Array
    from memm_mpi.parallel.mailbox import Mailbox

T = TypeVar("T")


class Communicator:
    """Every rank must call each method, in the same order, except `send` and `receive`."""

    rank, size = 0, 1

    @property
    def is_root(self) -> bool:
        return self.rank == 0

    # Python objects.

    def broadcast(self, value: T) -> T:
        return value

    def gather(self, value: T) -> list[T]:
        """Everyone's value on rank 0, and an empty list elsewhere."""
        return [value]

    def allgather(self, value: T) -> list[T]:
        return [value]

    def alltoall(self, values: list[T]) -> list[T]:
        return values

    def send(self, value: Any, rank: int) -> None:
        raise ValueError(f"there is no rank {rank}")

    def receive(self, rank: int) -> Any:
        raise ValueError(f"there is no rank {rank}")

    def mailbox(self) -> Mailbox:
        raise ValueError("there is no other rank")

    def leave(self) -> None:
        """End MPI in this process, so that it can exit without waiting for the others."""

    # Arrays, of any length.

    def allreduce(self, numbers: F64) -> F64:
        """The sum over ranks, with the same bits on each."""
        return numbers

    def alltoall_counts(self, sent: I64) -> I64:
        """Given how many items this rank has for each, how many each has for it."""
        return sent

    def alltoall_array(self, items: Array, sent: I64, received: I64) -> Array:
        """Deal out `items`, so many to each rank in turn. Returns what arrives, by sender."""
        return items

    def reduce_array(self, vector: F32) -> None:
        pass

    def broadcast_array(self, vector: F32) -> None:
        pass

    def exchange(self, outgoing: Mapping[int, F32], incoming: Mapping[int, F32]) -> None:
        """Send each outgoing buffer to its rank, and fill each incoming one from its rank."""

    def barrier(self) -> None:
        pass

    # Failure.

    @contextmanager
    def guard(self) -> Iterator[None]:
        """An exception leaves the block only if every rank has one. Otherwise the job is ended."""
        yield

    def each(self, work: Callable[[], T]) -> T:
        """Do `work` on every rank. If any fails, all raise the lowest such rank's error."""
        result, error = _attempt(work)
        for failure in filter(None, self.allgather(error)):
            raise failure
        return cast(T, result)

    def from_root(self, work: Callable[[], T]) -> T:
        """Do `work` on rank 0, and give every rank its result or its error."""
        result, error = self.broadcast(_attempt(work) if self.is_root else (None, None))
        if error:
            raise error
        return cast(T, result)


def _attempt(work: Callable[[], T]) -> tuple[T | None, MemmError | None]:
    try:
        return work(), None
    except MemmError as error:
        return None, error
