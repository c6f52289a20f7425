"""Tagged sentences as columns of strings."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, compress, pairwise

import numpy as np

from memm_mpi.arrays import I64, Array, bounds_of
from memm_mpi.corpus.labels import UNKNOWN
from memm_mpi.corpus.rows import wrong_width
from memm_mpi.errors import InputError

UNKNOWN_TAG = ""  # No corpus can have it as a tag.
_SHARE_OF_CHARACTERS = 0.8


class TaggedTokens:
    tags: list[str]  # By token.

    def tag_names(self) -> set[str]:
        return set(self.tags) - {UNKNOWN_TAG}

    def tag_numbers(self, names: Sequence[str]) -> Array:
        numbers = {name: number for number, name in enumerate(names)} | {UNKNOWN_TAG: UNKNOWN}
        return np.array([numbers[tag] for tag in self.tags], np.uint16)


@dataclass(frozen=True, eq=False)
class Tagged(TaggedTokens):
    """Feature columns and tags, each one string per token, and the tokens in each sentence."""

    columns: list[list[str]]
    tags: list[str]
    lengths: I64

    @classmethod
    def join(cls, parts: Iterable["Tagged"]) -> "Tagged":
        """Parts without sentences are ignored; if all are so, the result has no columns."""
        parts = [part for part in parts if part.tags]
        if len({len(part.columns) for part in parts}) > 1:
            raise InputError("parts of the corpus have different numbers of columns")
        columns = zip(*(part.columns for part in parts), strict=True)
        return cls(
            [list(chain.from_iterable(column)) for column in columns],
            list(chain.from_iterable(part.tags for part in parts)),
            np.concatenate([np.zeros(0, np.int64), *(part.lengths for part in parts)]),
        )

    @classmethod
    def from_rows(cls, sentences: Iterable[Sequence[Sequence[str]]]) -> "Tagged":
        """Each row is a token's columns and then its tag. Empty sentences are skipped."""
        fields: list[str] = []
        lengths, width = [], 0
        for number, rows in enumerate(sentences, 1):
            if not _is_collection(rows) or not all(map(_is_row, rows)):
                raise InputError(
                    f"sentence {number}: expected rows of two or more non-empty strings, "
                    "such as [('the', 'DT'), ('lake', 'NN')]"
                )
            for row in rows:
                width = width or len(row)
                if len(row) != width:
                    raise InputError(f"sentence {number}: {wrong_width(len(row), width)}")
                fields.extend(row)
            lengths.append(len(rows))
        return cls.from_fields(fields, width, lengths) if fields else cls.join([])

    @classmethod
    def from_fields(cls, fields: list[str], width: int, lengths: list[int]) -> "Tagged":
        """`fields` are all the rows, end to end. Lengths of 0 are skipped."""
        *columns, tags = (fields[column::width] for column in range(width))
        return cls(columns, tags, np.array([length for length in lengths if length], np.int64))

    @classmethod
    def from_flat_sentences(cls, sentences: Iterable[list[str]], width: int) -> "Tagged":
        """Each sentence is its rows, end to end."""
        fields: list[str] = []
        lengths = []
        for sentence in sentences:
            fields += sentence
            lengths.append(len(sentence) // width)
        return cls.from_fields(fields, width, lengths)

    @property
    def width(self) -> int:
        return len(self.columns)

    def select(self, keep: Array) -> "Tagged":
        """The sentences that a mask picks."""
        kept = np.repeat(keep, self.lengths).tolist()
        *columns, tags = (list(compress(column, kept)) for column in (*self.columns, self.tags))
        return Tagged(columns, tags, self.lengths[keep])

    def part(self, sentences: slice, tokens: slice) -> "Tagged":
        columns = [column[tokens] for column in self.columns]
        return Tagged(columns, self.tags[tokens], self.lengths[sentences])

    def content(self) -> Iterator[bytes]:
        """For a checksum."""
        return (ascii(sentence).encode() for sentence in self.sentences())

    def sentences(self) -> Iterator[list[list[str]]]:
        for start, stop in pairwise(bounds_of(self.lengths).tolist()):
            columns = (column[start:stop] for column in (*self.columns, self.tags))
            yield list(map(list, zip(*columns, strict=True)))


def are_characters(tokens: Collection[str]) -> bool:
    """Of distinct tokens. A corpus of characters may keep a few numbers or emoji whole."""
    return sum(len(token) == 1 for token in tokens) > _SHARE_OF_CHARACTERS * len(tokens)


def _is_collection(value: object) -> bool:
    return isinstance(value, Collection) and not isinstance(value, str | bytes | dict)


def _is_row(row: Sequence[str]) -> bool:
    return _is_collection(row) and len(row) > 1 and all(isinstance(f, str) and f for f in row)
