"""Two models on the same sentences: how far apart their scores are, and how sure that is."""

import warnings
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from memm_mpi.arrays import Array
from memm_mpi.evaluation.measures import Confusions, Mistake, commonest, ratio
from memm_mpi.evaluation.tags import TagScorer
from memm_mpi.evaluation.words import WordScorer

_RESAMPLES, _SEED = 2_000, 0
_FEWEST_SENTENCES = 30  # With fewer, a bootstrap's interval is too narrow.


class Comparison:
    """Of model B with model A, each of which has its own scorer."""

    def __init__(self, a: WordScorer | TagScorer, b: WordScorer | TagScorer) -> None:
        self._a, self._b = a, b
        self._sentences = 0
        self._mended: Confusions = Counter()
        self._broke: Confusions = Counter()

    def add(self, gold: list[str], by_a: list[str], by_b: list[str]) -> None:
        self._sentences += 1
        of_a, of_b = self._a.add(gold, by_a), self._b.add(gold, by_b)
        self._mended.update(each.confusion for each in _avoided(of_a, of_b))
        self._broke.update(each.confusion for each in _avoided(of_b, of_a))

    def scores(self) -> dict[str, Any]:
        if self._sentences < _FEWEST_SENTENCES:
            warnings.warn(
                f"with fewer than {_FEWEST_SENTENCES} sentences, the interval is too narrow",
                stacklevel=2,
            )
        a, b = self._a.sentence_fractions(), self._b.sentence_fractions()
        return {
            "a": self._a.scores(),
            "b": self._b.scores(),
            "difference": {name: paired_bootstrap(a[name], b[name]) for name in a if name in b},
            "sentences": self._sentences,
        }

    def commonest_changes(self, n: int) -> dict[str, list[dict[str, Any]]]:
        """A's errors where B is right, and B's where A is."""
        return {"mended": commonest(self._mended, n), "broke": commonest(self._broke, n)}


def _avoided(mistakes: list[Mistake], rivals: list[Mistake]) -> Iterator[Mistake]:
    """Those of `mistakes` that none of `rivals` overlaps."""
    wrong = {position for rival in rivals for position in rival.positions}
    return (mistake for mistake in mistakes if wrong.isdisjoint(mistake.positions))


def paired_bootstrap(a: Array, b: Array) -> dict[str, float]:
    """B's score less A's, and the middle 95% of that over resamplings of the sentences.

    Each has a numerator and a denominator for each sentence. A score is the ratio of their sums.
    """
    # Sentences with the same four numbers are drawn as one kind, so a large corpus costs little.
    kinds, counts = np.unique(np.hstack([a, b]), axis=0, return_counts=True)
    random, shares = np.random.default_rng(_SEED), counts / len(a)
    resampled = [_lead(random.multinomial(len(a), shares) @ kinds) for _ in range(_RESAMPLES)]
    low, high = np.quantile(resampled, [0.025, 0.975]).tolist()
    return {"value": _lead(counts @ kinds), "low": low, "high": high}


def _lead(sums: Array) -> float:
    part_a, whole_a, part_b, whole_b = sums.tolist()
    return ratio(part_b, whole_b) - ratio(part_a, whole_a)
