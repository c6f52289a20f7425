"""An ordered map over rank 0's stream of items, on every rank and its threads.

Items wait in one queue on rank 0. Its own threads take from that, and so does a courier thread, for
any rank that has room. Each so gets as much as it can do, and rank 0, which also reads and writes,
gets less.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from queue import Empty, SimpleQueue
from threading import Event, Thread
from typing import Any, NamedTuple, Self

from memm_mpi.parallel.communicator import Communicator
from memm_mpi.threads import Item, Result, Threads, default_threads, in_order

_ITEMS_PER_THREAD = 6  # Between reading and writing: enough that one slow item stalls nobody.
_MOST_ITEMS = 512  # However many ranks there are, for rank 0 holds them.


class _Task(NamedTuple):
    function: Callable[[Any], Any]
    threads: int


class _Job(NamedTuple):
    item: Any
    outcome: Future[Any]


class RankPool:
    """All ranks make one. Rank 0 enters it and calls `stream` once, while the others `serve`."""

    def __init__(self, comm: Communicator) -> None:
        self.comm = comm
        self._shares = _fair_shares(comm)
        self._tasks: list[_Task] = []
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self._closing = Event()
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        if self.comm.size > 1:
            self._start(self._deal)
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._jobs.put(None)
        self._stack.close()

    def stream(
        self, function: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None
    ) -> Iterator[Result]:
        """As `Threads.stream`, with what can be pickled. By default a rank takes its fair share."""
        counts = [threads or share for share in self._shares]
        if self.comm.size == 1:
            return self._stack.enter_context(Threads(counts[0])).stream(function, items)
        assert not self._tasks, "a pool serves one stream"
        self._tasks = [_Task(function, count) for count in counts]
        for _ in range(counts[0]):
            self._start(self._work)
        return in_order(self._submit, items, min(_ITEMS_PER_THREAD * sum(counts), _MOST_ITEMS))

    def serve(self) -> None:
        """Answer rank 0's items, in the order of their coming, until it leaves the pool."""
        mailbox = self.comm.mailbox()
        outcomes: deque[Future[Any]] = deque()
        with self.comm.guard():
            if task := mailbox.wait():
                threads = ThreadPoolExecutor(task.threads)
                while (letter := mailbox.poll()) != (0, None):
                    if letter:
                        outcomes.append(threads.submit(task.function, *letter[1]))
                    elif outcomes and outcomes[0].done():
                        mailbox.post(_unpacked(outcomes.popleft()), 0)
                    else:
                        mailbox.rest()
                threads.shutdown(cancel_futures=True)
            mailbox.post(None, 0)
            mailbox.flush()

    def _start(self, work: Callable[[], None]) -> None:
        thread = Thread(target=work)
        thread.start()
        self._stack.callback(thread.join)

    def _submit(self, item: Any) -> Future[Any]:
        job = _Job(item, Future())
        self._jobs.put(job)
        return job.outcome

    def _work(self) -> None:
        while (job := self._jobs.get()) and not self._closing.is_set():
            try:
                job.outcome.set_result(self._tasks[0].function(job.item))
            except Exception as error:
                job.outcome.set_exception(error)
        self._jobs.put(None)  # For the next thread.

    def _deal(self) -> None:
        """The courier. It alone talks, so no signal or stalled reader cuts a message short."""
        mailbox, others = self.comm.mailbox(), range(1, self.comm.size)
        owed: dict[int, deque[Future[Any]]] = {}
        with self.comm.guard():
            while not self._closing.is_set():
                if letter := mailbox.poll():
                    rank, (result, error) = letter
                    if error:
                        owed[rank].popleft().set_exception(error)
                    else:
                        owed[rank].popleft().set_result(result)
                elif (rank := self._idlest(owed)) and (job := self._spare_job()):
                    if rank not in owed:  # A short input never needs the function sent.
                        mailbox.post(self._tasks[rank], rank)
                    mailbox.post((job.item,), rank)
                    owed.setdefault(rank, deque()).append(job.outcome)
                else:
                    mailbox.rest()
            for rank in others:
                mailbox.post(None, rank)
            for _ in others:
                while mailbox.wait() is not None:
                    pass  # A result that is no longer wanted.
            mailbox.flush()

    def _idlest(self, owed: dict[int, deque[Future[Any]]]) -> int:
        """The other rank with most room, or 0 if none has any. A thread has room for two items."""
        room = [2 * task.threads - len(owed.get(rank, ())) for rank, task in enumerate(self._tasks)]
        return max(range(len(room)), key=lambda rank: room[rank] if rank else 0, default=0)

    def _spare_job(self) -> _Job | None:
        try:
            job = self._jobs.get_nowait()
        except Empty:
            return None
        if job is None:
            self._jobs.put(None)
        return job


def _unpacked(outcome: Future[Any]) -> tuple[Any, BaseException | None]:
    error = outcome.exception()
    return (None if error else outcome.result()), error


def _fair_shares(comm: Communicator) -> list[int]:
    if comm.size == 1:
        return [default_threads()]
    from memm_mpi.parallel.resources import fair_threads

    return comm.allgather(fair_threads(comm))
