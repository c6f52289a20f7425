"""The record of a run, and the rules for when it has gone far enough."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from memm_mpi.arrays import F32
from memm_mpi.errors import Diverged
from memm_mpi.kernels import working_time

_WINDOW = 5  # One iteration's gain is too erratic to stop on.
_PATIENCE = 20


@dataclass(frozen=True)
class Progress:
    """What the `progress` callback is given after each iteration."""

    iteration: int
    objective: float
    gradient_norm: float
    seconds: float  # That this iteration took.
    dev_score: float | None


class Monitor:
    def __init__(
        self,
        x: F32,
        tol: float,
        max_iter: int,
        score_dev: Callable[[], tuple[float, float]] | None,
        report: Callable[[Progress], object] | None,
        dev_decides: bool = True,
    ) -> None:
        """`score_dev` gives the held-out score and its standard error.

        If `dev_decides`, the run stops when that stalls, and its best weights are kept.
        """
        self.kept_iteration = 0
        self.tol, self._max_iter = tol, max_iter
        self._x, self._score_dev, self._report = x, score_dev, report
        names = ("objective", "gradient_norm", "seconds", "dev_score")
        self.history: dict[str, list[float]] = {name: [] for name in names}
        self.best_x = x.copy() if score_dev and dev_decides else None
        self.restart_timer()

    @property
    def iterations(self) -> int:
        return len(self.history["objective"])

    def restart_timer(self) -> None:
        self._since = working_time()

    def record(self, objective: float, gradient_norm: float) -> None:
        if not math.isfinite(objective + gradient_norm):
            raise Diverged
        score, noise = self._score_dev() if self._score_dev else (None, 0.0)
        seconds = round(working_time() - self._since, 6)
        progress = Progress(self.iterations + 1, objective, gradient_norm, seconds, score)
        for name, values in self.history.items():
            if (value := getattr(progress, name)) is not None:
                values.append(value)
        # Better trained weights are kept unless an earlier peak stands out from the noise.
        if self.best_x is None or score is None or score >= max(self.history["dev_score"]) - noise:
            self.kept_iteration = self.iterations
            if self.best_x is not None:
                self.best_x[:] = self._x
        if self._report:
            self._report(progress)
        self.restart_timer()

    def reason_to_stop(self) -> str | None:
        values, tol = self.history["objective"], self.tol
        if len(values) > _WINDOW and values[-1 - _WINDOW] - values[-1] < _WINDOW * tol * values[-1]:
            return f"converged, as the objective now falls by less than --tol {tol:g} an iteration"
        scores = [] if self.best_x is None else self.history["dev_score"]
        if len(scores) > _PATIENCE and max(scores[-_PATIENCE:]) <= max(scores[:-_PATIENCE]):
            return f"the held-out score has stalled for {_PATIENCE} iterations"
        if self.iterations >= self._max_iter:
            return f"reached --max-iter {self._max_iter}"
        return None
