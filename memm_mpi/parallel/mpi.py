"""The communicator over MPI. No other module imports mpi4py."""

import math
import os
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import numpy as np
from mpi4py import MPI
from mpi4py.util import pkl5

from memm_mpi.arrays import F32, F64, I64, Array
from memm_mpi.errors import describe_failure
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.parallel.mailbox import Mailbox

T = TypeVar("T")

# Vectors travel in pieces. That keeps counts under 2^31, and MPI's own buffers in cache.
_PIECE = 1 << 17
_PIECES_IN_FLIGHT = 64

# Windows has no sched_yield, and yields on a sleep of no length.
_yield_core = getattr(os, "sched_yield", lambda: time.sleep(0))


class MpiCommunicator(Communicator):
    def __init__(self, comm: Any = None) -> None:
        comm = MPI.COMM_WORLD if comm is None else comm
        self.rank, self.size = comm.rank, comm.size
        # Copies, so that our messages meet neither the caller's nor those of a failing rank.
        self._mpi, self._failures = pkl5.Intracomm(comm.Dup()), comm.Dup()

    def close(self) -> None:
        self._mpi.Free()
        self._failures.Free()

    @staticmethod
    def library() -> str:
        name, version = MPI.get_vendor()
        return f"{name} {'.'.join(map(str, version))}"

    def broadcast(self, value: T) -> T:
        self.barrier()
        received = self._mpi.bcast(value)
        return value if self.is_root else cast(T, received)

    def gather(self, value: T) -> list[T]:
        self.barrier()
        return self._mpi.gather(value) or []

    def allgather(self, value: T) -> list[T]:
        self.barrier()
        return self._mpi.allgather(value)

    def alltoall(self, values: list[T]) -> list[T]:
        self.barrier()
        return self._mpi.alltoall(values)

    def send(self, value: Any, rank: int) -> None:
        request = self._mpi.isend(value, rank)
        while not request.test()[0]:
            _yield_core()

    def receive(self, rank: int) -> Any:
        while not self._mpi.Iprobe(rank):
            _yield_core()
        return self._mpi.recv(source=rank)

    def mailbox(self) -> Mailbox:
        return Mailbox(self._mpi, MPI.Status())

    def leave(self) -> None:
        MPI.Finalize()

    def allreduce(self, numbers: F64) -> F64:
        # Summed on one rank, because MPI's allreduce does not promise all the same rounding.
        total = np.empty(len(numbers))
        _finish([self._mpi.Ireduce(np.ascontiguousarray(numbers, float), total)])
        _finish([self._mpi.Ibcast(total)])
        return total

    def alltoall_counts(self, sent: I64) -> I64:
        received = np.empty_like(sent)
        _finish([self._mpi.Ialltoall(sent, received)])
        return received

    def alltoall_array(self, items: Array, sent: I64, received: I64) -> Array:
        arrived = np.empty((received.sum(), *items.shape[1:]), items.dtype)
        # Counted in items, because bytes would pass 2^31 much sooner.
        item = MPI.BYTE.Create_contiguous(items.itemsize * math.prod(items.shape[1:])).Commit()
        outgoing, incoming = (np.ravel(array).view(np.uint8) for array in (items, arrived))
        _finish([self._mpi.Ialltoallv([outgoing, sent, item], [incoming, received, item])])
        item.Free()
        return arrived

    def reduce_array(self, vector: F32) -> None:
        for piece in _pieces(vector):
            buffers = (MPI.IN_PLACE, piece) if self.is_root else (piece, None)
            _finish([self._mpi.Ireduce(*buffers)])

    def broadcast_array(self, vector: F32) -> None:
        for piece in _pieces(vector, _PIECE * _PIECES_IN_FLIGHT):
            _finish([self._mpi.Ibcast(piece)])

    def exchange(self, outgoing: Mapping[int, F32], incoming: Mapping[int, F32]) -> None:
        _finish(
            [
                start(piece, rank)
                for start, buffers in [(self._mpi.Irecv, incoming), (self._mpi.Isend, outgoing)]
                for rank, vector in buffers.items()
                for piece in _pieces(vector, _PIECE * _PIECES_IN_FLIGHT)
            ]
        )

    def time_allreduce(self, vector: F32) -> float:
        self.barrier()
        start = time.perf_counter()
        self._mpi.Allreduce(MPI.IN_PLACE, vector)
        return max(self.allgather(time.perf_counter() - start))

    def barrier(self) -> None:
        _finish([self._mpi.Ibarrier()])

    @contextmanager
    def guard(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            # Lower ranks lose patience first, so that one speaks however many have failed.
            deadline = time.monotonic() + 2 + min(self.rank, 10) / 3
            everyone_failed = self._failures.Ibarrier()
            while not everyone_failed.Test():
                if time.monotonic() > deadline:
                    self._abort(f"memm-mpi: error on rank {self.rank}: {describe_failure(error)}")
                time.sleep(0.001)
            raise

    def _abort(self, message: str) -> None:
        print(message, file=sys.stderr, flush=True)  # No caller will live to print it.
        time.sleep(0.1)  # Launchers drop output that is still on its way.
        self._mpi.Abort(1)


def _pieces(vector: F32, size: int = _PIECE) -> Iterator[F32]:
    return (vector[start : start + size] for start in range(0, len(vector), size))


def _finish(requests: list[MPI.Request]) -> None:
    # MPI's own wait spins, and starves the very rank it waits for if the two share a core.
    while not MPI.Request.Testall(requests):
        _yield_core()
