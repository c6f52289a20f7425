"""Segmented sentences as flat arrays of characters and BMES tags."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from memm_mpi.arrays import I64, U8, U32, Array, bounds_of, to_codes, to_text
from memm_mpi.errors import InputError

B, M, E, S = range(4)
BMES = ("B", "M", "E", "S")

# Indexed by 2 * (starts a word) + (ends a word).
_TAG_BY_EDGES = np.array([M, E, B, S], np.uint8)
# U+3000 is the last whitespace character; every later one is clipped to the entry after it.
_IS_SPACE = np.array([chr(code).isspace() for code in range(0x3002)])


@dataclass(frozen=True, eq=False)
class Segmented:
    """Code points without whitespace, a tag for each, and the characters in each sentence."""

    codes: U32
    tags: U8
    lengths: I64

    width = 1

    @classmethod
    def join(cls, parts: Iterable["Segmented"]) -> "Segmented":
        parts = [cls.from_words([]), *parts]
        return cls(
            np.concatenate([part.codes for part in parts]),
            np.concatenate([part.tags for part in parts]),
            np.concatenate([part.lengths for part in parts]),
        )

    @classmethod
    def from_words(cls, sentences: Iterable[Sequence[str]]) -> "Segmented":
        """Empty sentences are skipped, and whitespace inside a word splits it."""
        lines = (_as_line(words, number) for number, words in enumerate(sentences, 1))
        return cls.from_text("\n".join(lines))

    @classmethod
    def from_text(cls, text: str) -> "Segmented":
        """Each line is a sentence, with whitespace between its words."""
        codes = to_codes(f"\n{text}\n")
        space = is_space(codes)
        kept = np.flatnonzero(~space)
        lengths = np.diff(np.searchsorted(kept, np.flatnonzero(codes == ord("\n"))))
        return cls.from_starts(codes[kept], space[kept - 1], lengths[lengths > 0])

    @classmethod
    def from_starts(cls, codes: U32, starts: Array, lengths: I64) -> "Segmented":
        """`starts` says which characters start a word."""
        edges = starts.view(np.uint8)
        return cls(codes, _TAG_BY_EDGES.take(2 * edges + np.roll(edges, -1)), lengths)

    def select(self, keep: Array) -> "Segmented":
        """The sentences that a mask picks."""
        kept = np.repeat(keep, self.lengths)
        return Segmented(self.codes[kept], self.tags[kept], self.lengths[keep])

    def part(self, sentences: slice, tokens: slice) -> "Segmented":
        return Segmented(self.codes[tokens], self.tags[tokens], self.lengths[sentences])

    def tag_names(self) -> set[str]:
        return set(BMES)

    def tag_numbers(self, names: Sequence[str]) -> Array:
        return np.array([names.index(tag) for tag in BMES], np.uint8)[self.tags]

    def word_stops(self) -> I64:
        return np.flatnonzero(self.tags >= E) + 1

    def sentences(self) -> Iterator[list[str]]:
        text = to_text(self.codes)
        cuts = np.append(0, self.word_stops())
        for first, last in pairwise(np.searchsorted(cuts, bounds_of(self.lengths)).tolist()):
            yield [text[start:stop] for start, stop in pairwise(cuts[first : last + 1].tolist())]


def is_space(codes: U32) -> Array:
    return _IS_SPACE.take(codes, mode="clip")


def _as_line(words: Sequence[str], number: int) -> str:
    if isinstance(words, str | bytes) or not isinstance(words, Iterable):
        raise InputError(f"sentence {number}: expected a list of words, not {type(words).__name__}")
    words = list(words)
    try:
        line = " ".join(words)
    except TypeError:
        raise InputError(f"sentence {number}: every word must be a str") from None
    if not all(words):
        raise InputError(f"sentence {number}: word {words.index('') + 1} is empty")
    return line.replace("\n", " ")
