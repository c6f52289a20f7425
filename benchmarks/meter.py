"""`python -m benchmarks.meter FOLDER train ...` runs the real command, and leaves in FOLDER what
each rank spent in each phase.

Work is the process's CPU time, less its thread's CPU time inside the communicator. Pickling is
work. MPI's copying is not, since it happens in the same calls as the polling.
"""

import inspect
import json
import math
import pkgutil
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import partial, wraps
from pathlib import Path
from time import perf_counter, process_time, thread_time
from types import SimpleNamespace
from typing import Any

from memm_mpi.cli import main
from memm_mpi.parallel.launch import launched_rank, launched_size

ITERATION = ("objective", "exchange", "optimiser")
PHASES = (
    *("starting", "reading", "words", "features", "set-up", "first iteration"),
    *(*ITERATION, "checkpoint", "saving"),
)
_TRAINING = "memm_mpi.training"
_ENTRIES = {
    "reading": f"{_TRAINING}.data.load:Loader.load",
    "features": f"{_TRAINING}.data.extract:Extractor.learn_and_extract",
    "words": "memm_mpi.features.text.columns:TextColumns.learn",
    "checkpoint": f"{_TRAINING}.optimise.checkpoints:Checkpoints.save",
}
_CLOCK_PHASES = {"objective": "objective", "communication": "exchange", "waiting": "exchange"}


class Meter:
    def __init__(self) -> None:
        self.phase = "starting"
        self.totals: dict[str, Counter] = defaultdict(Counter)
        # A stretch lies between two collectives. All ranks number them alike.
        self.stretches: dict[str, Counter] = defaultdict(Counter)
        self.facts: Counter = Counter()
        self._is_communicating, self._recipients = False, 1
        self._work, self._wall, self._in_mpi = 0.0, perf_counter(), 0.0

    def switch(self, phase: str) -> None:
        work, wall = process_time() - self._in_mpi, perf_counter()
        self.add(work=work - self._work, wall=wall - self._wall)
        self.stretches[self.phase][self.facts["collectives"]] += work - self._work
        self.phase, self._work, self._wall = phase, work, wall

    def add(self, **amounts: float) -> None:
        self.totals[self.phase].update(amounts)

    def exclude(self, seconds: float) -> None:
        self._in_mpi += seconds

    @contextmanager
    def within(self, phase: str) -> Iterator[None]:
        before = self.phase
        self.switch(phase)
        yield
        self.switch(before)

    @contextmanager
    def communicating(self, method: str, comm: Any, *arguments: Any) -> Iterator[None]:
        if self._is_communicating:  # One method calls another.
            yield
            return
        self.switch(self.phase)
        self.facts["collectives"] += self._is_collective(method)
        self._recipients = comm.size - 1 if method == "allgather" else 1
        self.add(**_traffic(method, comm.size, arguments))
        self._is_communicating, start = True, thread_time()
        try:
            yield
        finally:
            self._is_communicating = False
            self.exclude(thread_time() - start)

    def _is_collective(self, method: str) -> bool:
        if method == "exchange":  # Outside the iterations, two ranks may exchange alone.
            return self.phase in ("first iteration", *ITERATION)
        return method not in ("send", "receive")

    def dumps(self, pickle: Any, value: Any) -> tuple[bytes, list]:
        start = thread_time()
        data, buffers = pickle.dumps_oob(value)
        self._in_mpi -= thread_time() - start
        self.add(sent=self._recipients * _size([data, *buffers]))
        return data, buffers

    def loads(self, pickle: Any, data: bytes, buffers: list) -> Any:
        start = thread_time()
        value = pickle.loads_oob(data, buffers)
        self._in_mpi -= thread_time() - start
        self.add(received=_size([data, *buffers]))
        return value


def _traffic(method: str, ranks: int, arguments: tuple) -> dict[str, int]:
    """Messages are by the usual algorithms. Objects' bytes are counted as they are pickled."""
    depth = math.ceil(math.log2(ranks))
    if method == "exchange":
        outgoing, incoming = arguments
        return {"messages": len(outgoing), "sent": _size(outgoing), "received": _size(incoming)}
    if method in ("send", "receive"):
        return {"messages": 1}
    if method == "alltoall_array":
        items, _, counts = arguments
        received = int(counts.sum()) * items.itemsize * math.prod(items.shape[1:])
        return {"messages": ranks - 1, "sent": items.nbytes, "received": received}
    if method in ("gather", "allgather", "alltoall"):  # A barrier, then a message for each rank.
        return {"messages": depth + ranks - 1}
    if method == "broadcast":
        return {"messages": 2 * depth}
    moved = _size([each for each in arguments if hasattr(each, "nbytes")])
    return {"messages": depth, "sent": moved, "received": moved}


def _size(buffers: Any) -> int:
    items = buffers.values() if isinstance(buffers, Mapping) else buffers
    return sum(
        item.nbytes if hasattr(item, "nbytes") else memoryview(item).nbytes for item in items
    )


def _replace(name: str, wrapper: Callable[..., Any]) -> None:
    """Calls go to `wrapper`, with the original first. A name that has gone is an error."""
    module, _, path = name.partition(":")
    holder, _, attribute = path.rpartition(".")
    owner = pkgutil.resolve_name(f"{module}:{holder}")
    original = getattr(owner, attribute)
    setattr(owner, attribute, wraps(original)(lambda *a, **k: wrapper(original, *a, **k)))


def _surround(name: str, context: Callable[..., AbstractContextManager]) -> None:
    def call(original: Callable, *arguments: Any, **keywords: Any) -> Any:
        with context(*arguments):
            return original(*arguments, **keywords)

    _replace(name, call)


def _watch_phases(meter: Meter) -> None:
    def set_up(original: Callable, *arguments: Any) -> Any:
        meter.switch("set-up")
        result = original(*arguments)
        meter.facts["held"] = len(result[0].parameters.weights)
        return result

    def minimise(original: Callable, *arguments: Any) -> Any:
        meter.switch("first iteration")  # With any warm start.
        reason = original(*arguments)
        meter.switch("saving")
        return reason

    def record(original: Callable, *arguments: Any) -> Any:
        meter.facts["iterations"] += meter.phase in ITERATION
        meter.switch("optimiser")
        return original(*arguments)

    def evaluate(original: Callable, *arguments: Any) -> Any:
        meter.facts["evaluations"] += meter.phase in ITERATION
        return original(*arguments)

    def switch(original: Callable, clock: Any, phase: str) -> str:
        if meter.phase in ITERATION:
            meter.switch(_CLOCK_PHASES.get(phase, "optimiser"))
        return original(clock, phase)

    for phase, name in _ENTRIES.items():
        _surround(name, lambda *_, phase=phase: meter.within(phase))
    _replace(f"{_TRAINING}.job:set_up", set_up)
    _replace(f"{_TRAINING}.job:minimise", minimise)
    _replace(f"{_TRAINING}.optimise.stopping:Monitor.record", record)
    _replace(f"{_TRAINING}.objective.objective:Objective.evaluate", evaluate)
    _replace(f"{_TRAINING}.clock:Clock.switch", switch)


def _watch_communication(meter: Meter) -> None:
    start = thread_time()
    from mpi4py import MPI  # Starts MPI, which waits for every rank.
    from mpi4py.util import pkl5

    meter.exclude(thread_time() - start)
    from memm_mpi.parallel.mpi import MpiCommunicator

    dumps, loads = (partial(each, pkl5.pickle) for each in (meter.dumps, meter.loads))
    pkl5.pickle = SimpleNamespace(dumps_oob=dumps, loads_oob=loads)
    prefix = "memm_mpi.parallel.mpi:MpiCommunicator"
    for method, member in list(vars(MpiCommunicator).items()):
        if inspect.isfunction(member) and method != "guard" and not method.startswith("_"):
            _surround(f"{prefix}.{method}", partial(meter.communicating, method))
    _surround(f"{prefix}.__init__", lambda *_: meter.communicating("connect", MPI.COMM_WORLD))


def _run(folder: Path) -> None:
    meter = Meter()
    if launched_size() != 1:
        _watch_communication(meter)
    _watch_phases(meter)
    try:
        main()
    finally:
        meter.switch(meter.phase)
        report = {"totals": meter.totals, "stretches": meter.stretches, "facts": meter.facts}
        (folder / str(launched_rank())).write_text(json.dumps(report))


if __name__ == "__main__":
    _run(Path(sys.argv.pop(1)))
