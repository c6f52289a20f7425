"""Where the time goes."""

from collections.abc import Iterator
from contextlib import contextmanager

from memm_mpi.kernels import working_time

PHASES = ("features", "objective", "communication", "optimiser", "waiting")


class Clock:
    """Phases nest, and each moment counts only toward the innermost."""

    def __init__(self) -> None:
        self.seconds = dict.fromkeys(PHASES, 0.0)
        self._phase, self._since = "features", working_time()

    def switch(self, phase: str) -> str:
        now, before = working_time(), self._phase
        self.seconds[before] += now - self._since
        self._phase, self._since = phase, now
        return before

    @contextmanager
    def phase(self, phase: str) -> Iterator[None]:
        before = self.switch(phase)
        yield
        self.switch(before)
