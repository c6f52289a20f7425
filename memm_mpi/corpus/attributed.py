"""Tagged sentences whose tokens come with their attributes ready made."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from struct import Struct
from typing import Any

import numpy as np

from memm_mpi.arrays import F32, I64, U32, Array, bounds_of
from memm_mpi.corpus.items import Item, ItemReader
from memm_mpi.corpus.tagged import TaggedTokens
from memm_mpi.errors import InputError

_ENTRY = Struct("I")
_STRINGS_AT_ONCE = 1 << 14


@dataclass(frozen=True, eq=False)
class Attributed(TaggedTokens):
    """A term is an attribute with a real amount. Each token has a run of entries, which name terms.

    Terms are far fewer than entries, and so all later stages renumber only those.
    """

    names: list[str]  # By term.
    amounts: F32  # By term.
    entries: U32
    sizes: I64  # By token: its number of entries.
    tags: list[str]
    lengths: I64

    width = 1

    @classmethod
    def join(cls, parts: Iterable["Attributed"]) -> "Attributed":
        parts = list(parts)
        if len(parts) == 1:
            return parts[0]
        builder = AttributedBuilder()
        for part in parts:
            entries = builder.pack_many(part.names, part.amounts)[part.entries].tobytes()
            builder.add(entries, part.sizes.tolist(), part.tags, part.lengths.tolist())
        return builder.finish()._with_terms_shared()

    @classmethod
    def from_rows(cls, sentences: Iterable[Iterable[tuple[Item, str]]]) -> "Attributed":
        """Each row is a token's item and its tag."""
        return cls.from_items(map(_items_and_tags, sentences))

    @classmethod
    def from_items(cls, sentences: Iterable[tuple[Sequence[Item], Sequence[str]]]) -> "Attributed":
        """Each sentence is its items, and its tags. Empty ones are skipped."""
        builder, done = AttributedBuilder(), 0
        reader = ItemReader(builder)
        try:
            for items, tags in sentences:
                _check_tags(tags, len(items))
                builder.add(*reader.read(items), map(str.__str__, tags), [len(items)])
                done += 1
        except InputError as error:
            raise in_sentence(done + 1, error) from None
        return builder.finish()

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

    def content(self) -> Iterator[Any]:
        """For a checksum."""
        for strings in self.names, self.tags:
            for first in range(0, len(strings), _STRINGS_AT_ONCE):
                yield ascii(strings[first : first + _STRINGS_AT_ONCE]).encode()
        yield from (self.amounts, self.entries, self.sizes, self.lengths)

    @cached_property
    def _bounds(self) -> I64:
        return bounds_of(self.sizes)

    def _with_terms_shared(self) -> "Attributed":
        numbers = {name: number for number, name in enumerate(dict.fromkeys(self.names))}
        attributes = np.fromiter(map(numbers.__getitem__, self.names), np.uint64)
        keys = attributes << 32 | self.amounts.view(np.uint32)
        _, firsts, terms = np.unique(keys, return_index=True, return_inverse=True)
        names = [*map(self.names.__getitem__, firsts.tolist())]
        entries = terms.astype(np.uint32)[self.entries]
        return replace(self, names=names, amounts=self.amounts[firsts], entries=entries)

    def _with(self, entries: Any, tokens: Any, tags: list[str], lengths: I64) -> "Attributed":
        """It keeps only the terms that it uses, or each piece would carry the whole corpus's."""
        used, renumbered = _compact(self.entries[entries])
        names = [*map(self.names.__getitem__, used.tolist())]
        return Attributed(names, self.amounts[used], renumbered, self.sizes[tokens], tags, lengths)


class AttributedBuilder:
    entry_type = np.dtype(np.uint32)

    def __init__(self) -> None:
        self._names: list[str] = []
        self._tags: list[str] = []
        self._amounts, self._sizes, self._lengths = array("f"), array("q"), array("q")
        self._entries = bytearray()

    def pack(self, name: str, amount: float) -> bytes:
        """Returns an entry that names it. Remember that, for each call makes another term."""
        self._names.append(name)
        self._amounts.append(amount)
        return _ENTRY.pack(len(self._names) - 1)

    def pack_many(self, names: list[str], amounts: Array) -> U32:
        first = len(self._names)
        self._names += names
        self._amounts.frombytes(amounts.astype(np.float32).tobytes())
        return np.arange(first, len(self._names), dtype=np.uint32)

    def add(
        self, entries: bytes, sizes: Iterable[int], tags: Iterable[str], lengths: Iterable[int]
    ) -> None:
        """Whole sentences. Those of length 0 are skipped."""
        self._entries += entries
        self._sizes.extend(sizes)
        self._tags += tags
        self._lengths.extend(filter(None, lengths))

    def finish(self) -> Attributed:
        amounts, sizes, lengths = map(np.asarray, (self._amounts, self._sizes, self._lengths))
        entries = np.frombuffer(self._entries, np.uint32)
        return Attributed(self._names, amounts, entries, sizes, self._tags, lengths)


def _compact(entries: U32) -> tuple[U32, U32]:
    """The terms that occur, and the entries as indices into those."""
    used = np.unique(entries)
    if not len(used):
        return used, entries
    places = np.empty(used[-1] + 1, np.uint32)  # Only the pages that are written take memory.
    places[used] = np.arange(len(used))
    return used, places[entries]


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
