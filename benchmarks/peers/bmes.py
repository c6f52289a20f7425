"""Segmentation as tagging, in plain Python."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

TAGS = "BEMS"  # In the order of scikit-learn's classes.
_BEFORE = {"B": "ES", "E": "BM", "M": "BM", "S": "ES"}

Transitions = dict[tuple[str, str], float]


def read(corpus: Path) -> Iterator[tuple[str, str]]:
    """Each line's characters and their tags."""
    with corpus.open(encoding="utf-8") as lines:
        for words in filter(None, map(str.split, lines)):
            tags = ("B" + "M" * (len(word) - 2) + "E" if word[1:] else "S" for word in words)
            yield "".join(words), "".join(tags)


def count_transitions(taggings: Iterable[str]) -> Transitions:
    """log p(tag | previous), with ^ for the start."""
    pairs = Counter(pair for tags in taggings for pair in pairwise("^" + tags))
    totals = {before: sum(pairs[before, tag] + 1 for tag in TAGS) for before in "^" + TAGS}
    return {(a, b): math.log((pairs[a, b] + 1) / totals[a]) for a in totals for b in TAGS}


def viterbi(scores: Sequence[Sequence[float]], transitions: Transitions) -> str:
    """The best legal tags, given each position's score for each of `TAGS`."""
    best = {
        tag: (transitions["^", tag] + score if tag in "BS" else -math.inf, tag)
        for tag, score in zip(TAGS, scores[0], strict=True)
    }
    for row in scores[1:]:
        best = {
            tag: max(
                (best[before][0] + transitions[before, tag] + score, best[before][1] + tag)
                for before in _BEFORE[tag]
            )
            for tag, score in zip(TAGS, row, strict=True)
        }
    return max(best["E"], best["S"])[1]


def cutter(tag: Callable[[str], Sequence[str]]) -> Callable[[str], Iterator[str]]:
    """A segmenter made of a tagger of characters."""

    def cut(text: str) -> Iterator[str]:
        for piece in text.split():
            starts = [at for at, each in enumerate(tag(piece)) if at and each in "BS"]
            yield from (piece[start:stop] for start, stop in pairwise([0, *starts, len(piece)]))

    return cut
