"""Short trainings under the meter, and what their ranks' reports add up to."""

import json
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.ours import Trained, train
from benchmarks.processes import mpirun, scratch
from memm_mpi.training.optimise.lbfgs_kernels import HISTORY_SIZE

ITERATIONS = HISTORY_SIZE + 2  # Enough to fill the optimiser's history, and so its memory.


@dataclass(frozen=True)
class Metered:
    trained: Trained
    reports: list[dict[str, Any]]  # By rank.

    def fact(self, name: str) -> int:
        return max(report["facts"][name] for report in self.reports)

    def spent(self, what: str, phase: str) -> list[float]:
        """By rank: `work`, `wall`, `messages`, `sent` or `received`."""
        return [report["totals"].get(phase, {}).get(what, 0) for report in self.reports]

    def critical_path(self, phase: str) -> float:
        """The seconds that a phase would take with a core for each rank and a free network: between
        any two collectives, all wait for the rank with most work."""
        if len({report["facts"].get("collectives") for report in self.reports}) > 1:
            raise RuntimeError("the ranks did not all call the same collectives")
        longest: Counter = Counter()
        for report in self.reports:
            longest |= Counter(report["stretches"].get(phase, {}))
        return longest.total()


def train_metered(
    corpus: Path, ranks: int = 1, launcher: Sequence[str] = (), **flags: object
) -> Metered:
    folder = scratch("reports")
    folder.mkdir()
    trained = train(
        corpus,
        program=(sys.executable, "-m", "benchmarks.meter", folder),
        launcher=launcher or mpirun(ranks),
        max_iter=ITERATIONS,
        tol=0,
        **flags,
    )
    return Metered(trained, [json.loads((folder / str(rank)).read_text()) for rank in range(ranks)])
