"""The time of a whole sharded job, from constants that are fitted to metered runs."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from benchmarks.meter import ITERATION, PHASES
from benchmarks.metered import Metered

# Assumed, in bytes a second and seconds.
LINK, LATENCY, COPYING = 100e9 / 8, 5e-6, 5e9
READING, WRITING = 10e9, 1e9


class Job(NamedTuple):
    characters: float
    vocabulary: float
    weights: float
    ranks: int
    held: float  # The most weights on a rank, owned or ghosts.

    def sizes(self) -> dict[str, float]:
        owned = self.weights / self.ranks
        return {
            "once": 1,
            "rank": self.ranks,
            "doubling of the ranks": math.log2(self.ranks),
            "character of the shard": self.characters / self.ranks,
            "owned weight": owned,
            "held weight": self.held,
            "ghost weight": max(0, self.held - owned),
            "word of the whole vocabulary": self.vocabulary,
            "weight of the whole model": self.weights,
        }


_ONCE, _RANK, _DOUBLING, _SHARD, _OWNED, _HELD, _GHOST, _WORD, _MODEL = Job(1, 1, 1, 1, 1).sizes()
# What each phase's work and bytes may grow with. The last two sizes do not shrink with more ranks.
_GROWS_WITH = {
    "starting": (_ONCE,),
    "reading": (_ONCE, _SHARD),
    "words": (_ONCE, _SHARD, _WORD),
    "features": (_ONCE, _SHARD, _HELD),
    "set-up": (_ONCE, _RANK, _HELD, _GHOST),
    "first iteration": (_ONCE, _SHARD, _HELD),
    "objective": (_SHARD, _HELD),
    "exchange": (_RANK, _GHOST),
    "optimiser": (_ONCE, _OWNED),
    "checkpoint": (_ONCE, _OWNED, _MODEL),
    "saving": (_ONCE, _OWNED, _MODEL),
}
_MESSAGES_GROW_WITH = (_ONCE, _DOUBLING, _RANK, _MODEL)


class Sample(NamedTuple):
    job: Job
    run: Metered
    written: dict[str, int]  # File sizes, by phase.

    def work(self, phase: str) -> float:
        return self.run.critical_path(phase) / self._times(phase)

    def bytes(self, phase: str) -> float:
        """Through the busiest rank, in its busier direction."""
        sent, received = (self.run.spent(way, phase) for way in ("sent", "received"))
        return max(sent + received) / self._times(phase)

    def messages(self, phase: str) -> float:
        return max(self.run.spent("messages", phase)) / self._times(phase)

    def _times(self, phase: str) -> int:
        return self.run.fact("iterations") if phase in ITERATION else 1


class Linear:
    """A sum of sizes, each times a constant that least squares finds and is not negative."""

    def __init__(
        self, sizes: Sequence[str], samples: Sequence[Sample], value: Callable[[Sample], float]
    ) -> None:
        matrix = np.array([[sample.job.sizes()[size] for size in sizes] for sample in samples])
        scale = matrix.max(axis=0)
        fitted = nnls(matrix / scale, np.array([value(each) for each in samples]))[0] / scale
        self.constants = {size: each for size, each in zip(sizes, fitted, strict=True) if each}

    def terms(self, job: Job) -> dict[str, float]:
        return {size: constant * job.sizes()[size] for size, constant in self.constants.items()}

    def __call__(self, job: Job) -> float:
        return sum(self.terms(job).values())


class CostModel:
    def __init__(self, samples: Sequence[Sample]) -> None:
        def fit(sizes: Sequence[str], runs: Sequence[Sample], how: Callable, phase: str) -> Linear:
            return Linear(sizes, runs, lambda sample: how(sample, phase))

        several = [sample for sample in samples if sample.job.ranks > 1]
        self.work, self.bytes, self.messages = {}, {}, {}
        for phase, sizes in _GROWS_WITH.items():
            self.work[phase] = fit(sizes, samples, Sample.work, phase)
            self.bytes[phase] = fit(sizes, several, Sample.bytes, phase)
            self.messages[phase] = fit(_MESSAGES_GROW_WITH, several, Sample.messages, phase)
        sizes = _ONCE, _SHARD, _OWNED, _HELD, _WORD
        self.memory = Linear(sizes, samples, lambda sample: max(sample.run.trained.run.peaks))
        self._largest = max(samples, key=lambda sample: sample.job.weights)

    def terms(self, job: Job, iterations: int, text_bytes: float) -> dict[tuple[str, str], float]:
        """Seconds by phase and cause, with one checkpoint. Nothing overlaps."""
        terms = {("reading", "disk"): text_bytes / READING}
        for phase, written in self._largest.written.items():
            terms[phase, "disk"] = written * job.weights / self._largest.job.weights / WRITING
        for phase in PHASES:
            costs = self.work[phase].terms(job)
            if job.ranks > 1:
                transfer = self.bytes[phase](job) * (1 / LINK + 2 / COPYING)
                costs["network"] = transfer + self.messages[phase](job) * LATENCY
            times = iterations - 1 if phase in ITERATION else 1
            terms |= {(phase, cause): times * seconds for cause, seconds in costs.items()}
        return terms


class Trend(NamedTuple):
    """Heaps' law, by which a count is a power of the text's length, through two measured jobs."""

    small: Job
    large: Job
    spread: Job  # The large one, on many ranks.

    def exponent(self, count: str) -> float:
        gain = getattr(self.large, count) / getattr(self.small, count)
        return math.log(gain) / math.log(self.large.characters / self.small.characters)

    def job(self, characters: float, ranks: int) -> Job:
        vocabulary, weights = (self._at(characters, count) for count in ("vocabulary", "weights"))
        shard = self.spread.characters / self.spread.ranks
        held = self.spread.held * (characters / ranks / shard) ** self.exponent("weights")
        return Job(characters, vocabulary, weights, ranks, held if ranks > 1 else weights)

    def _at(self, characters: float, count: str) -> float:
        longer = characters / self.large.characters
        return getattr(self.large, count) * longer ** self.exponent(count)
