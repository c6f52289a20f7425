"""Tagged sentences whose tokens come with their attributes ready made."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, compress, count
from typing import Any

import numpy as np

from memm_mpi.arrays import F32, I64, U32, Array, bounds_of
from memm_mpi.corpus.items import Item, ItemReader, unpack
from memm_mpi.corpus.tagged import TaggedTokens
from memm_mpi.errors import InputError


@dataclass(frozen=True, eq=False)
class Attributed(TaggedTokens):
    """Each token has a run of entries. An entry is an attribute, with a real amount."""

    names: list[str]  # Of the attributes that occur, each once.
    attributes: U32  # By entry, as an index into `names`.
    amounts: F32  # By entry.
    sizes: I64  # By token: its number of entries.
    tags: list[str]
    lengths: I64

    width = 1

    @classmethod
    def join(cls, parts: Iterable["Attributed"]) -> "Attributed":
        parts = list(parts)
        if len(parts) == 1:
            return parts[0]
        numbers = new_numbers()
        renumbered = [part.numbered_as([*map(numbers.__getitem__, part.names)]) for part in parts]
        return cls(
            list(numbers),
            np.concatenate([np.zeros(0, np.uint32), *renumbered]),
            np.concatenate([np.zeros(0, np.float32), *(part.amounts for part in parts)]),
            np.concatenate([np.zeros(0, np.int64), *(part.sizes for part in parts)]),
            list(chain.from_iterable(part.tags for part in parts)),
            np.concatenate([np.zeros(0, np.int64), *(part.lengths for part in parts)]),
        )

    @classmethod
    def from_rows(cls, sentences: Iterable[Iterable[tuple[Item, str]]]) -> "Attributed":
        """Each row is a token's item and its tag."""
        return cls.from_items(map(_items_and_tags, sentences))

    @classmethod
    def from_items(cls, sentences: Iterable[tuple[Sequence[Item], Sequence[str]]]) -> "Attributed":
        """Each sentence is its items, and its tags. Empty ones are skipped."""
        numbers, entries = new_numbers(), bytearray()
        reader, sizes, lengths = ItemReader(numbers.__getitem__), [], []
        every_tag: list[str] = []
        try:
            for items, tags in sentences:
                _check_tags(tags, len(items))
                its_entries, its_sizes = reader.read(items)
                entries += its_entries
                sizes += its_sizes
                every_tag += map(str.__str__, tags)
                lengths.append(len(items))
        except InputError as error:
            raise in_sentence(len(lengths) + 1, error) from None
        by_sentence = np.array([*filter(None, lengths)], np.int64)
        return cls([*numbers], *unpack(entries), np.array(sizes, np.int64), every_tag, by_sentence)

    def numbered_as(self, numbers: Sequence[int] | Array) -> U32:
        """By entry, given a number for each of `names`."""
        return np.asarray(numbers, np.uint32)[self.attributes]

    def select(self, keep: Array) -> "Attributed":
        """The sentences that a mask picks."""
        tokens = np.repeat(keep, self.lengths)
        tags = list(compress(self.tags, tokens.tolist()))
        return self._with(np.repeat(tokens, self.sizes), tokens, tags, self.lengths[keep])

    def part(self, sentences: slice, tokens: slice) -> "Attributed":
        if tokens.stop - tokens.start == len(self.tags):
            return self
        entries = slice(self._bounds[tokens.start], self._bounds[tokens.stop])
        return self._with(entries, tokens, self.tags[tokens], self.lengths[sentences])

    def content(self) -> Iterator[bytes]:
        """For a checksum."""
        yield ascii((self.names, self.tags)).encode()
        for array in self.attributes, self.amounts, self.sizes, self.lengths:
            yield array.data  # type: ignore[misc]

    @cached_property
    def _bounds(self) -> I64:
        return bounds_of(self.sizes)

    def _with(self, entries: Any, tokens: Any, tags: list[str], lengths: I64) -> "Attributed":
        """It keeps only the names that it uses, or each piece would carry the whole corpus's."""
        attributes, is_used = self.attributes[entries], np.zeros(len(self.names), bool)
        is_used[attributes] = True
        names = [*map(self.names.__getitem__, np.flatnonzero(is_used).tolist())]
        renumbered = (np.cumsum(is_used, dtype=np.uint32) - 1)[attributes]
        sizes = self.sizes[tokens]
        return Attributed(names, renumbered, self.amounts[entries], sizes, tags, lengths)


def new_numbers() -> defaultdict[str, int]:
    """It gives each new name the next number, from 0."""
    return defaultdict(count().__next__)


def in_sentence(number: int, error: InputError) -> InputError:
    return InputError(f"sentence {number}{',' if str(error).startswith('token') else ':'} {error}")


def _items_and_tags(rows: Iterable[tuple[Item, str]]) -> tuple[list[Item], list[str]]:
    rows = list(rows) if isinstance(rows, Iterable) else [rows]
    if not all(isinstance(row, tuple | list) and len(row) == 2 for row in rows):
        raise InputError("expected rows of an item and its tag, such as [({'word': 'the'}, 'DT')]")
    return [item for item, _ in rows], [tag for _, tag in rows]


def _check_tags(tags: Sequence[str], tokens: int) -> None:
    if len(tags) != tokens:
        raise InputError(f"it has {tokens} items and {len(tags)} tags")
    for token, tag in enumerate(tags, 1):
        if not (isinstance(tag, str) and tag):
            raise InputError(
                f"token {token}: a tag must be a string that is not empty, not {tag!r}"
            )
