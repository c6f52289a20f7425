"""A user's words, as a table of their prefixes that compiled code can search."""

import re
import sys
from enum import IntEnum

import numpy as np

from memm_mpi.arrays import I64, U8, U32, U64x2, signed, to_codes
from memm_mpi.features.hashing import EMPTY_KEY, empty_table, extend, probe
from memm_mpi.kernels import kernel
from memm_mpi.kernels.locks import linking

# A prefix's payload is its `Use`, if it is a word, and these bits.
USE_BITS, GOES_ON, _TAKEN = 3, 4, 8
_LEAST_ROOM = 2048  # A roomy table has few collisions, and each is a mispredicted branch.
_TAG = re.compile(r"[^\s/]+")  # Any other could not be told from its word in `word/POS`.

NO_WORDS: U64x2 = np.zeros((0, 2), np.uint64)


class Use(IntEnum):
    NONE = 0
    SOFT = 1  # Likelier to be one word.
    FORCED = 2  # Always one word.
    NEVER = 3  # Never one word.


class Dictionary:
    """Other threads may search it while words are being added."""

    def __init__(self) -> None:
        self.entries: dict[str, Use] = {}
        self.tags: dict[str, str] = {}
        self._pending: list[str] = []
        self._prefixes, self._room = NO_WORDS, 0

    def add(self, word: str, use: Use, tag: object = None) -> None:
        """With no tag, or a table's NaN for one, the word keeps any that it has."""
        self.entries[word] = use
        if use is Use.NONE or use is Use.NEVER:
            self.tags.pop(word, None)
        elif isinstance(tag, str) and _TAG.fullmatch(tag := tag.strip()):
            self.tags[word] = sys.intern(tag)
        self._pending.append(word)

    def remove(self, word: str) -> None:
        if word in self.entries:
            self.add(word, Use.NONE)

    def prefixes(self) -> U64x2:
        """The same array as before, unless it had to grow."""
        if self._pending:
            with linking:  # Which, unlike a lock of our own, a fork waits for.
                self._insert_pending()
        return self._prefixes

    def _insert_pending(self) -> None:
        words, prefixes = self._pending.copy(), self._prefixes
        done = len(words)
        self._room -= sum(map(len, words))
        if self._room < 0:
            words = list(self.entries)
            characters = sum(map(len, words))
            self._room = _LEAST_ROOM + characters // 4
            prefixes = empty_table(characters + self._room)
        lengths = np.fromiter(map(len, words), np.int64)
        uses = np.fromiter(map(self.entries.__getitem__, words), np.uint8)
        _insert(prefixes, to_codes("".join(words)), lengths, uses)
        self._prefixes = prefixes
        del self._pending[:done]


@kernel
def _insert(prefixes: U64x2, codes: U32, lengths: I64, uses: U8) -> None:
    at = 0
    for word in range(len(lengths)):
        key, stop = EMPTY_KEY, at + lengths[word]
        for i in range(at, stop):
            key = extend(key, codes[i])
            slot = probe(prefixes, key)
            payload = signed(prefixes[slot, 1]) | _TAKEN
            payload = payload | GOES_ON if i + 1 < stop else payload & ~USE_BITS | uses[word]
            prefixes[slot, 0], prefixes[slot, 1] = key, payload
        at = stop
