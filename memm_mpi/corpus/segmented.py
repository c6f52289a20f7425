"""Segmented sentences as flat arrays of characters and BMES tags."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from memm_mpi.arrays import I64, U8, U32, Array, bounds_of, to_text
from memm_mpi.corpus.block import Block
from memm_mpi.corpus.characters import parse_columns, parse_inline, parse_words
from memm_mpi.corpus.conllu import parse_conllu
from memm_mpi.corpus.pos import parse_pos
from memm_mpi.errors import InputError

B, M, E, S = range(4)
BMES = ("B", "M", "E", "S")

# Indexed by 2 * (starts a word) + (ends a word).
_TAG_BY_EDGES = np.array([M, E, B, S], np.uint8)


@dataclass(frozen=True, eq=False)
class Segmented:
    """Code points without whitespace, a tag for each, and the characters in each sentence."""

    codes: U32
    tags: U8
    lengths: I64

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
        return _tag_characters(*parse_words("\n".join(lines)))

    def sentences(self) -> Iterator[list[str]]:
        text = to_text(self.codes)
        cuts = np.append(0, np.flatnonzero(self.tags >= E) + 1)
        for first, last in pairwise(np.searchsorted(cuts, bounds_of(self.lengths)).tolist()):
            yield [text[start:stop] for start, stop in pairwise(cuts[first : last + 1].tolist())]


def parse_segmented(block: Block) -> Segmented:
    if block.form == "words":
        return _tag_characters(*parse_words(block.text))
    if block.form == "columns":
        return _tag_characters(*parse_columns(block))
    if block.form == "inline":
        return _tag_characters(*parse_inline(block))
    parse = parse_conllu if block.form == "conllu" else parse_pos
    return Segmented.from_words(words for words, _ in parse(block))


def _tag_characters(codes: U32, starts: Array, lengths: I64) -> Segmented:
    edges = starts.view(np.uint8)
    return Segmented(codes, _TAG_BY_EDGES.take(2 * edges + np.roll(edges, -1)), lengths)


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
