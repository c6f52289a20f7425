"""What a word list says about each character of a sentence."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import F64, I64, U32, Array, F32x2, U32x2, U64x2, signed, to_codes
from memm_mpi.corpus import B, E, M, S
from memm_mpi.features.characters import fold_width
from memm_mpi.features.hashing import EMPTY_KEY, empty_table, extend, probe
from memm_mpi.kernels import inline, kernel

# The lengths of the longest listed words that begin at, pass through and end at the character.
# Then, for the likeliest cut of the sentence into listed words: the character's tag, and the
# length and rarity of its word.
FACTS = ("begin", "inside", "end", "tag", "length", "rarity")
_BEGIN, _INSIDE, _END, _TAG, _LENGTH, _RARITY = range(len(FACTS))

_LONGEST_WORD = 16
_LENGTH_CAP = 6
_UNLISTED_COST = 20.0
_NEWLINE = ord("\n")


@dataclass(frozen=True)
class WordList:
    words: list[str] = field(default_factory=list)
    counts: I64 = field(default_factory=lambda: np.zeros(0, np.int64))


class Lexicon(NamedTuple):
    # Every prefix of a word. The payload is 2 * (its number, if a word) + (1 if words go on).
    prefixes: U64x2
    # -log p(word) by (word number, fold). Infinite for number 0, and where a fold must not see it.
    costs: F32x2


def compile_lexicon(words: list[str], counts: Array) -> Lexicon:
    """`counts` is (words, folds): how often each fold should believe that each word occurs."""
    codes = to_codes("\n".join([*words, ""]))
    prefixes, numbers = empty_table(len(codes) - len(words)), np.zeros(len(words), np.int64)
    _insert_words(codes, prefixes, numbers)
    # Words that differ only in width have one number, and their counts are pooled.
    pooled = np.column_stack([np.bincount(numbers, fold, len(words) + 1) for fold in counts.T])
    pooled[0] = 0
    with np.errstate(divide="ignore"):
        costs = np.log(np.maximum(pooled.sum(axis=0), 1) / pooled)
    return Lexicon(prefixes, costs.astype(np.float32))


@kernel
def _insert_words(codes: U32, prefixes: U64x2, numbers: I64) -> None:
    word, length, key = 0, 0, EMPTY_KEY
    for i in range(len(codes)):
        if codes[i] == _NEWLINE:
            word, length, key = word + 1, 0, EMPTY_KEY
        elif length < _LONGEST_WORD:
            length, key = length + 1, extend(key, np.uint32(fold_width(codes[i])))
            slot = probe(prefixes, key)
            entry = signed(prefixes[slot, 1])
            if codes[i + 1] != _NEWLINE:
                entry |= 1
            else:
                numbers[word] = entry >> 1 or word + 1
                entry |= numbers[word] << 1
            prefixes[slot, 0], prefixes[slot, 1] = key, entry


@inline
def mark_words(
    lexicon: Lexicon, fold: int, chars: U32, facts: U32x2, at: int, cost_to_end: F64
) -> None:
    """Fill `facts[:, at : at + len(chars)]`. `cost_to_end` is scratch, one longer than `chars`."""
    size = len(chars)
    begin, inside, end = facts[_BEGIN, at:], facts[_INSIDE, at:], facts[_END, at:]
    tag, step, rarity = facts[_TAG, at:], facts[_LENGTH, at:], facts[_RARITY, at:]
    cost_to_end[size] = 0.0
    for back in range(size):
        start = size - 1 - back
        longest, best_length, best_cost = 0, 1, _UNLISTED_COST
        best = _UNLISTED_COST + cost_to_end[start + 1]
        inside[start] = end[start] = 0
        key = EMPTY_KEY
        for last in range(start, size):
            key = extend(key, chars[last])
            entry = lexicon.prefixes[probe(lexicon.prefixes, key), 1]
            cost = lexicon.costs[entry >> np.uint64(1), fold]
            if cost < np.inf:
                longest = last + 1 - start
                end[last] = min(longest, _LENGTH_CAP)
                if cost + cost_to_end[last + 1] < best:
                    best, best_length, best_cost = cost + cost_to_end[last + 1], longest, cost
            if not entry & np.uint64(1):
                break
        begin[start] = min(longest, _LENGTH_CAP)
        for within in range(start + 1, start + longest - 1):
            inside[within] = max(signed(inside[within]), min(longest, _LENGTH_CAP))
        cost_to_end[start], step[start], rarity[start] = best, best_length, int(best_cost / 2)

    start = 0
    while start < size:
        length = signed(step[start])
        for within in range(start, start + length):
            tag[within], step[within], rarity[within] = M, min(length, _LENGTH_CAP), rarity[start]
        tag[start + length - 1] = E
        tag[start] = B if length > 1 else S
        start += length
