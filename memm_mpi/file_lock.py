"""Letting one process fill a cache entry while others that want it wait.

Not with filelock: it freezes its locks during a fork, which would be waiting for a compiler.
"""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

_SECONDS_BETWEEN_TRIES = 0.05


@contextmanager
def turn_to_make(
    entry: Path, patience: float = math.inf, on_waiting: Callable[[], object] = lambda: None
) -> Iterator[None]:
    """Wait for it at most `patience` seconds. The system frees the lock of a process that dies.

    Where there are no locks, each makes the entry. That only wastes time, as it appears whole.
    Raises OSError if the entry's folder cannot be written.
    """
    locks = entry.parent / "locks"
    locks.mkdir(parents=True, exist_ok=True)
    with (locks / entry.name).open("ab") as file, ExitStack() as held:
        with suppress(ImportError, OSError):
            import fcntl

            def take() -> bool:
                with suppress(BlockingIOError):
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    return True
                return False

            if not take():
                on_waiting()
                deadline = time.monotonic() + patience
                while not take() and time.monotonic() < deadline:
                    time.sleep(_SECONDS_BETWEEN_TRIES)
            # Closing the file would not free it, if the program has forked meanwhile.
            held.callback(fcntl.flock, file, fcntl.LOCK_UN)
        yield
