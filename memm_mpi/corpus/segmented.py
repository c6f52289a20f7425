"""Segmented sentences as flat arrays of characters and BMES tags."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from memm_mpi.arrays import I64, U8, U32, Array, bounds_of, to_codes, to_text
from memm_mpi.corpus.labels import UNKNOWN
from memm_mpi.errors import InputError

B, M, E, S = range(4)
BMES = ("B", "M", "E", "S")
# What is left of a tag beside a gap that is not known.
_B_OR_M, _E_OR_S, _M_OR_E, _B_OR_S, _ANY = range(4, 9)
_RULED_OUT = (E, S), (B, M), (B, S), (M, E), ()
#: The label that training gets for each of the nine.
LABELS = np.array(
    [B, M, E, S, *(UNKNOWN + sum(1 << tag for tag in tags) for tags in _RULED_OUT)], np.uint16
)

JOINED, CUT, NOT_KNOWN = range(3)
# Indexed by the gap before a character, and then that after it.
_TAG_BY_GAPS = np.array([[M, E, _M_OR_E], [B, S, _B_OR_S], [_B_OR_M, _E_OR_S, _ANY]], np.uint8)
#: Indexed by tag.
GAP_AFTER = (np.argsort(_TAG_BY_GAPS, axis=None) % 3).astype(np.uint8)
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
        return cls.from_gaps(codes[kept], space[kept - 1], lengths[lengths > 0])

    @classmethod
    def from_gaps(cls, codes: U32, before: Array, lengths: I64) -> "Segmented":
        """`before` is the gap before each character. A mask of the cuts will do."""
        gaps = before.view(np.uint8)
        return cls(codes, _TAG_BY_GAPS.take(3 * gaps + np.roll(gaps, -1)), lengths)

    def select(self, keep: Array) -> "Segmented":
        """The sentences that a mask picks."""
        kept = np.repeat(keep, self.lengths)
        return Segmented(self.codes[kept], self.tags[kept], self.lengths[keep])

    def part(self, sentences: slice, tokens: slice) -> "Segmented":
        return Segmented(self.codes[tokens], self.tags[tokens], self.lengths[sentences])

    def tag_names(self) -> set[str]:
        return set(BMES)

    def tag_numbers(self, names: Sequence[str]) -> Array:
        assert tuple(names) == BMES
        return LABELS[self.tags]

    def word_stops(self) -> I64:
        """The boundaries that are known."""
        return np.flatnonzero(GAP_AFTER[self.tags] == CUT) + 1

    def known_words(self) -> tuple[I64, I64]:
        """The starts and stops of the words with no gap unknown, inside or at either end."""
        stops = self.word_stops()
        is_known = np.ones(len(stops), bool)
        is_known[np.searchsorted(stops, np.flatnonzero(self.tags > S), "right")] = False
        return np.append(0, stops)[:-1][is_known], stops[is_known]

    def content(self) -> Iterator[bytes]:
        """For a checksum."""
        return (ascii(sentence).encode() for sentence in self.sentences())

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
