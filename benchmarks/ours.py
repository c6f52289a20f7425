"""Training with `memm-mpi train`, as a whole process."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from statistics import median
from typing import Any

from benchmarks.corpora import PD98, PKU_GOLD, score
from benchmarks.processes import ROOT, Run, mpirun, run, scratch
from memm_mpi import Model, Segmenter
from memm_mpi.training.optimise.lbfgs_kernels import HISTORY_SIZE

PRESETS = ("classic", "default")
SAMPLE = ROOT / "data" / "sample.txt"


@dataclass(frozen=True)
class Trained:
    run: Run
    path: Path

    @cached_property
    def record(self) -> dict[str, Any]:
        return Model.load(self.path).summary()

    @property
    def iterations(self) -> int:
        return self.record["iterations"]

    @property
    def iteration(self) -> float:
        """The median seconds of an iteration, once the optimiser's history is full."""
        seconds = self.record["history"]["seconds"]
        return median(seconds[HISTORY_SIZE:] or seconds)

    def segmenter(self, **options: Any) -> Segmenter:
        return Segmenter.load(self.path, **options)

    def f1(self, gold: Path = PKU_GOLD, **options: Any) -> float:
        return score(self.segmenter(**options).cut, gold)["f1"]


def train(
    *corpora: Path,
    program: Sequence[object] = ("memm-mpi",),
    launcher: Sequence[str] = (),
    **flags: object,
) -> Trained:
    """`flags` are those of the command, such as `max_iter=12`."""
    path = scratch("model.h5")
    words = [f"--{name.replace('_', '-')}={value}" for name, value in flags.items()]
    return Trained(run(*program, "train", *corpora, *words, "-o", path, launcher=launcher), path)


@cache
def model(preset: str, corpus: Path = PD98) -> Trained:
    """A model that sections share, trained on threads."""
    return train(corpus, templates=preset)


def warm_up() -> None:
    """Fill the kernel cache. With no tolerance, the line search's kernel is reached too."""
    for preset in PRESETS:
        train(SAMPLE, templates=preset, launcher=mpirun(2), partition="sharded", tol=0)
        run("memm-mpi", "segment", "-m", train(SAMPLE, templates=preset).path, SAMPLE)
