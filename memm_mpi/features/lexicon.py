"""What a word list says about each character of a sentence."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import (
    F32,
    F64,
    I64,
    U32,
    Array,
    F32x2,
    U32x2,
    U64x2,
    on_huge_pages,
    signed,
    to_codes,
)
from memm_mpi.corpus import B, E, M, S
from memm_mpi.features.folding import WIDTH_ONLY, Folding
from memm_mpi.features.hashing import EMPTY_KEY, empty_table, extend, home_slot, probe
from memm_mpi.kernels import inline, kernel
from memm_mpi.kernels.vector import peek, prefetch

# The lengths of the longest listed words that begin at, pass through and end at the character.
# Then, for the likeliest cut of the sentence into listed words: the character's tag, and the
# length and rarity of its word.
FACTS = ("begin", "inside", "end", "tag", "length", "rarity")
_BEGIN, _INSIDE, _END, _TAG, _LENGTH, _RARITY = range(len(FACTS))

_LONGEST_WORD = 16
_LENGTH_CAP = 6
_UNLISTED_COST = 20.0
_LOOK_AHEAD = 5
_TAG_BY_EDGES = (M, E, B, S)  # By 2 * (starts a word) + (ends a word).
_NUMBER_BITS = (1 << 32) - 1
_NEWLINE = ord("\n")


@dataclass(frozen=True)
class WordList:
    words: list[str] = field(default_factory=list)
    counts: I64 = field(default_factory=lambda: np.zeros(0, np.int64))
    types: list[str] = field(
        default_factory=list
    )  # Only for tagging: each word's, apart by spaces.


class Lexicon(NamedTuple):
    # Every prefix of a word. The payload's low half is its number, if it is a word. The high half
    # has the `_follower_bit` of each character that words go on with, which saves most searches.
    prefixes: U64x2
    # -log p(word) by (fold, word number). Infinite for number 0, and where a fold must not see it.
    costs: F32x2
    wants_longest: bool  # Whether the first three facts, which are the slow ones, are read.


def compile_lexicon(
    words: list[str], counts: Array, wants_longest: bool = True, folding: Folding = WIDTH_ONLY
) -> Lexicon:
    """`counts` is (words, folds): how often each fold should believe that each word occurs."""
    codes = folding.codes(to_codes("\n".join([*words, ""])))
    prefixes, numbers = empty_table(len(codes) - len(words)), np.zeros(len(words), np.int64)
    _insert_words(codes, prefixes, numbers)
    # Words that fold alike have one number, and their counts are pooled.
    pooled = np.array([np.bincount(numbers, fold, len(words) + 1) for fold in counts.T])
    pooled[:, 0] = 0
    with np.errstate(divide="ignore"):
        costs = np.log(np.maximum(pooled.sum(axis=1, keepdims=True), 1) / pooled)
    return Lexicon(on_huge_pages(prefixes), costs.astype(np.float32), wants_longest)


@inline
def _follower_bit(char: np.uint32) -> int:
    return 1 << (32 + (signed(char) & 31))


@kernel
def _insert_words(codes: U32, prefixes: U64x2, numbers: I64) -> None:
    word, length, key = 0, 0, EMPTY_KEY
    for i in range(len(codes)):
        if codes[i] == _NEWLINE:
            word, length, key = word + 1, 0, EMPTY_KEY
        elif length < _LONGEST_WORD:
            length += 1
            key = extend(key, codes[i])
            slot = probe(prefixes, key)
            entry = signed(prefixes[slot, 1])
            if codes[i + 1] != _NEWLINE:
                entry |= _follower_bit(codes[i + 1])
            else:
                numbers[word] = entry & _NUMBER_BITS or word + 1
                entry |= numbers[word]
            prefixes[slot, 0], prefixes[slot, 1] = key, entry


@inline
def _fetch_prefixes(prefixes: U64x2, chars: U32) -> None:
    key = EMPTY_KEY
    for i in range(2):
        key = extend(key, chars[i])
        prefetch(prefixes, 2 * signed(home_slot(prefixes, key)))


@inline
def _fetch_sequels(prefixes: U64x2, costs: F32, chars: U32) -> None:
    """Once the first two characters' slot has arrived, fetch what it leads to."""
    key = extend(extend(EMPTY_KEY, chars[0]), chars[1])
    entry = signed(prefixes[home_slot(prefixes, key), 1])
    prefetch(costs, entry & _NUMBER_BITS)
    goes_on = entry & _follower_bit(chars[2]) != 0
    prefetch(prefixes, 2 * signed(home_slot(prefixes, extend(key, chars[2]))) * goes_on)


@inline
def mark_words(
    lexicon: Lexicon, fold: int, chars: U32, facts: U32x2, at: int, cost_to_end: F64
) -> None:
    """Fill `facts[:, at : at + len(chars)]`. `cost_to_end` is scratch, one longer than `chars`.

        cost_to_end[i] = min over listed words w at i of (-log p(w) + cost_to_end[i + len(w)])

    A single character may also stand unlisted, at `_UNLISTED_COST`.
    """
    size, costs = len(chars), lexicon.costs[fold]
    begin, inside, end = facts[_BEGIN, at:], facts[_INSIDE, at:], facts[_END, at:]
    length, rarity = facts[_LENGTH, at:], facts[_RARITY, at:]
    cost_to_end[size] = 0.0
    for start in range(max(size - 2 * _LOOK_AHEAD, 0), size - 1):
        _fetch_prefixes(lexicon.prefixes, chars[start:])
    for start in range(size - 1, -1, -1):
        if start >= 2 * _LOOK_AHEAD:
            _fetch_prefixes(lexicon.prefixes, chars[start - 2 * _LOOK_AHEAD :])
        if start >= _LOOK_AHEAD:
            _fetch_sequels(lexicon.prefixes, costs, chars[start - _LOOK_AHEAD :])
        ahead, rest = chars[start:], cost_to_end[start + 1 :]
        best, best_length = _UNLISTED_COST + rest[0], 1
        longest, key = 0, EMPTY_KEY
        inside[start] = end[start] = 0
        for last in range(len(ahead)):
            key = extend(key, ahead[last])
            entry = signed(lexicon.prefixes[probe(lexicon.prefixes, key), 1])
            cost = costs[entry & _NUMBER_BITS] + rest[last]
            best_length += (cost < best) * (last + 1 - best_length)  # A branch would mispredict.
            best = min(best, cost)
            if lexicon.wants_longest and cost < np.inf:
                longest = last + 1
                end[start + last] = min(longest, _LENGTH_CAP)
            follower = ahead[min(last + 1, len(ahead) - 1)]
            if not (entry & _follower_bit(follower)) | (last == 0):
                break
        cost_to_end[start], length[start] = best, best_length
        word_cost = best - rest[best_length - 1]
        rarity[start] = int(word_cost / 2 + 1e-6)  # The subtraction may have rounded down.
        begin[start] = min(longest, _LENGTH_CAP)
        for within in range(start + 1, start + longest - 1):
            inside[within] = max(signed(inside[within]), min(longest, _LENGTH_CAP))
    _follow_best_words(facts[_TAG, at : at + size], length, rarity)


@inline
def _follow_best_words(tag: U32, length: U32, rarity: U32) -> None:
    """Each position holds the best word from there on. Keep those that the first one leads to."""
    start = stop = 0
    for i in range(len(tag)):
        # Where the last word stops, the next starts. A branch would mispredict.
        start += (i == stop) * (i - start)
        stop += (i == stop) * signed(length[i])
        length[i], rarity[i] = min(stop - start, _LENGTH_CAP), peek(rarity, start)
        tag[i] = _TAG_BY_EDGES[2 * (i == start) + (i + 1 == stop)]
