"""Runs of symbols as 64-bit keys, and open-addressing tables of those keys.

Keys stand in for the values themselves. Among ten million values of one table, the chance that
any two share a key is about three in a million, and the cost is that they share a row.

A table is a (capacity, 2) array of (key, payload). A payload of 0 marks a free slot.
"""

from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import I64, U8, U32, U64, Array, I64x2, U32x2, U64x2, signed
from memm_mpi.kernels import inline, kernel
from memm_mpi.kernels.vector import prefetch

EMPTY_KEY = np.uint64(0)
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_LOOK_AHEAD = 64
_FIRST_ROOM = 1 << 14
_MOST_GROWTH = 32


@inline
def extend(key: np.uint64, symbol: np.uint32) -> np.uint64:
    """The key of a run with one more symbol. A product mixes only upward, hence the fold."""
    folded = key ^ (key >> _HALF)
    return (folded + np.uint64(symbol) + np.uint64(1)) * _GOLDEN_RATIO


@inline
def home_slot(table: U64x2, key: np.uint64) -> np.uint64:
    """The key's high half, scaled to the table's size without a division."""
    return ((key >> _HALF) * np.uint64(len(table))) >> _HALF


@inline
def _prefetch_slot(table: U64x2, key: np.uint64) -> None:
    prefetch(table, 2 * int(home_slot(table, key)))


@inline
def probe(table: U64x2, key: np.uint64) -> np.uint64:
    """The slot that holds `key`, or the free one where it belongs."""
    slot = home_slot(table, key)
    while min(table[slot, 0] ^ key, table[slot, 1]):  # One branch for found or free: it predicts.
        following = slot + np.uint64(1)
        slot = following if following < np.uint64(len(table)) else np.uint64(0)
    return slot


@inline
def fill_keys(columns: U32x2, atoms: I64x2, keys: U64) -> None:
    """keys[i] is the key of the symbols at (column, i + offset), for each atom in turn."""
    for i in range(len(keys)):
        keys[i] = EMPTY_KEY
    for atom in range(len(atoms)):
        symbols = columns[atoms[atom, 0], atoms[atom, 1] :]
        for i in range(min(len(keys), len(symbols))):
            keys[i] = extend(keys[i], symbols[i])


@kernel
def _fill_keys(columns: U32x2, atoms: I64x2, keys: U64) -> None:
    fill_keys(columns, atoms, keys)


def keys_along(columns: U32x2, atoms: I64x2) -> U64:
    keys = np.empty(columns.shape[1], np.uint64)
    _fill_keys(columns, atoms, keys)
    return keys


def keys_of(values: U32x2) -> U64:
    """The key of each row of a (rows, symbols) array."""
    atoms = np.array([(column, 0) for column in range(values.shape[1])])
    return keys_along(np.ascontiguousarray(values.T), atoms)


class Distinct(NamedTuple):
    numbers: U32  # Of each key, from 1 in order of first appearance; 0 where it was not wanted.
    firsts: I64  # Where each distinct key first appears.
    counts: I64


class Numbering:
    """Numbers keys from 1 in order of first appearance, over any number of batches."""

    def __init__(self, room: int = _FIRST_ROOM) -> None:
        # A small table is a fast one, and running out of room shows early.
        self._table, self._counts, self._size = empty_table(room), np.zeros(room, np.int64), 0

    @property
    def counts(self) -> I64:
        return self._counts[: self._size]

    def add(self, keys: U64, wanted: Array, numbers: U32) -> I64:
        """Fill `numbers`, with 0 where a key is not wanted. Returns where new keys first appear."""
        firsts, before = np.empty(len(keys), np.int64), self._size
        progress = np.array([0, before])
        while True:
            found = Distinct(numbers, firsts, self._counts)
            _number_keys(keys, wanted.view(np.uint8), self._table, found, before, progress)
            read, self._size = progress.tolist()
            if read == len(keys):
                return firsts[: self._size - before].copy()
            # As if new keys kept coming at the same rate.
            projected = before + (self._size - before) * len(keys) // max(read, 1)
            self._grow(min(max(projected + projected // 4, 2 * before), _MOST_GROWTH * self._size))

    def recount(self, numbers: U32, times: I64) -> None:
        """Let each of the keys that were just given these numbers count so many times, not once."""
        np.add.at(self._counts, numbers - 1, times - 1)

    def _grow(self, room: int) -> None:
        old, self._table = self._table, empty_table(room + 1)
        _rehash(old, self._table)
        self._counts = np.pad(self._counts, (0, room + 1 - len(self._counts)))


def distinct(keys: U64, wanted: Array | None = None) -> Distinct:
    """Like `np.unique` without the sort."""
    numbering, numbers = Numbering(min(len(keys), _FIRST_ROOM) + 1), np.empty(len(keys), np.uint32)
    wanted = np.ones(len(keys), np.uint8) if wanted is None else wanted
    firsts = numbering.add(np.ascontiguousarray(keys), wanted, numbers)
    return Distinct(numbers, firsts, numbering.counts)


@kernel
def _number_keys(
    keys: U64, wanted: U8, table: U64x2, found: Distinct, before: int, progress: I64
) -> None:
    """Go on until the keys or the room run out. `progress` is (keys read, keys numbered)."""
    i, size = progress[0], progress[1]
    while i < len(keys):
        if i + _LOOK_AHEAD < len(keys):
            _prefetch_slot(table, keys[i + _LOOK_AHEAD])
        found.numbers[i] = 0
        if wanted[i]:
            slot = probe(table, keys[i])
            if not table[slot, 1]:
                if size == len(found.counts):
                    break
                found.firsts[size - before] = i
                size += 1
                table[slot, 0], table[slot, 1] = keys[i], size
            found.numbers[i] = table[slot, 1]
            found.counts[signed(table[slot, 1]) - 1] += 1
        i += 1
    progress[0], progress[1] = i, size


@kernel
def _rehash(old: U64x2, table: U64x2) -> None:
    for i in range(len(old)):
        if old[i, 1]:
            slot = probe(table, old[i, 0])
            table[slot, 0], table[slot, 1] = old[i, 0], old[i, 1]


def empty_table(room: int) -> U64x2:
    return np.zeros((2 * room + 1, 2), np.uint64)


@kernel
def insert(table: U64x2, keys: U64, payloads: U32) -> None:
    for i in range(len(keys)):
        if i + _LOOK_AHEAD < len(keys):
            _prefetch_slot(table, keys[i + _LOOK_AHEAD])
        slot = probe(table, keys[i])
        table[slot, 0], table[slot, 1] = keys[i], payloads[i]


@inline
def look_up(table: U64x2, keys: U64, payloads: U32) -> None:
    for i in range(min(len(keys), _LOOK_AHEAD)):
        _prefetch_slot(table, keys[i])
    for i in range(len(keys)):
        if i + _LOOK_AHEAD < len(keys):
            _prefetch_slot(table, keys[i + _LOOK_AHEAD])
        payloads[i] = table[probe(table, keys[i]), 1]


@kernel
def _look_up(table: U64x2, keys: U64, payloads: U32) -> None:
    look_up(table, keys, payloads)


def locate(keys: U64, among: U64) -> I64:
    """The index of each key in `among`, or -1."""
    table, found = empty_table(len(among)), np.empty(len(keys), np.uint32)
    insert(table, np.ascontiguousarray(among), np.arange(1, len(among) + 1, dtype=np.uint32))
    _look_up(table, np.ascontiguousarray(keys), found)
    return found.astype(np.int64) - 1
