"""The further words that a search index wants, beside a text's tokens."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from memm_mpi import limits
from memm_mpi.decoding.word_lattice import WordLattice

Span = tuple[int, int]

_LIKELY = 0.1
_LONGEST_LIKELY = 8


def likely_words(words: WordLattice) -> list[Span]:
    """Those of two characters or more that have a fair chance of being tokens."""
    begins, ends = (chances >= _LIKELY for chances in words.edge_probabilities())
    # A word is no likelier than either of its edges, so few spans need be weighed.
    firsts = np.flatnonzero(begins)
    lasts = firsts[:, None] + np.arange(1, _LONGEST_LIKELY)
    row, column = np.nonzero(np.append(ends, False).take(lasts, mode="clip"))
    starts, stops = words.origins[firsts[row]], words.origins[lasts[row, column]] + 1
    is_likely = words.probabilities(starts, stops) >= _LIKELY
    return list(zip(starts[is_likely].tolist(), stops[is_likely].tolist(), strict=True))


def listed_words(
    text: str, tokens: Iterable[Span], is_listed: Callable[[int, int], bool]
) -> Iterator[Span]:
    """Those of two characters or more inside the tokens, but not in mid-number or Latin word."""
    for start, stop in tokens:
        if stop - start > 2:
            edges = [start, *(at for at in range(start + 1, stop) if _is_edge(text, at)), stop]
            for n, first in enumerate(edges):
                for last in edges[n + 1 : n + 1 + limits.SOFT_WORD_LENGTH]:
                    if 1 < last - first <= limits.SOFT_WORD_LENGTH and is_listed(first, last):
                        yield first, last


def _is_edge(text: str, at: int) -> bool:
    pair = text[at - 1 : at + 1]
    return not (pair.isascii() and pair.isalnum()) and not pair.isdecimal()
