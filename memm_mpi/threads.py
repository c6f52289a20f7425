"""Threads for kernels, which run without the GIL."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import pairwise
from queue import Queue
from threading import Thread
from typing import Self, TypeVar

import numpy as np

from memm_mpi import cgroups
from memm_mpi.arrays import CACHE_LINE, Array, bounds_of

Item = TypeVar("Item")
Result = TypeVar("Result")

_WEIGHTS_WORTH_A_THREAD = 1 << 16
_WEIGHTS_IN_A_LINE = CACHE_LINE // 4  # Threads that wrote to one cache line would slow each other.


def usable_cores() -> set[int]:
    if hasattr(os, "sched_getaffinity"):
        return os.sched_getaffinity(0)
    return set(range(os.cpu_count() or 1))


def default_threads() -> int:
    """One for each usable core, or fewer if a CPU quota would only make them wait."""
    cores = min([len(usable_cores()), *cgroups.cpu_quotas().values()])
    return max(1, int(cores))


def split_evenly(sizes: Array, parts: int) -> list[slice]:
    """Cut a sequence of items into runs of about equal total size. Some runs may be empty."""
    bounds = bounds_of(sizes)
    middles = (bounds[:-1] + bounds[1:]) / 2
    cuts = np.searchsorted(middles, bounds[-1] * np.arange(1, parts) / parts).tolist()
    return [slice(start, stop) for start, stop in pairwise([0, *cuts, len(sizes)])]


def in_order(
    submit: Callable[[Item], Future[Result]], items: Iterable[Item], ahead: int
) -> Iterator[Result]:
    """The items' results. A thread submits them, at most about `ahead` before they are taken."""
    pending: Queue[Future[Result] | Exception | None] = Queue(ahead)

    def feed() -> None:
        try:
            for item in items:
                pending.put(submit(item))
            pending.put(None)
        except Exception as error:
            pending.put(error)

    Thread(target=feed, daemon=True).start()  # It may wait for ever on a terminal or a pipe.
    while (entry := pending.get()) is not None:
        if isinstance(entry, Exception):
            raise entry
        yield entry.result()


class Threads:
    def __init__(self, count: int) -> None:
        self.count = count
        self._pool = ThreadPoolExecutor(count)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        items = list(items)
        alone = self.count == 1 or len(items) == 1
        return list(map(function, items) if alone else self._pool.map(function, items))

    def stream(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """A lazy `map`, which gives each result when it is ready, even if the next item is late."""
        return in_order(lambda item: self._pool.submit(function, item), items, 2 * self.count)

    def split(self, sizes: Array) -> list[slice]:
        return split_evenly(sizes, self.count)

    def ranges(self, size: int) -> list[tuple[int, int]]:
        """(start, stop) of each thread's part of a vector. A short one is not worth sharing."""
        parts = min(self.count, 1 + size // _WEIGHTS_WORTH_A_THREAD)
        even = (size * part // parts for part in range(parts))
        starts = (start - start % _WEIGHTS_IN_A_LINE for start in even)
        return list(pairwise([*starts, size]))
