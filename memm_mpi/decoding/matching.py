"""Where a user's words occur in a text, and what they do to its gaps."""

import numpy as np

from memm_mpi import limits
from memm_mpi.arrays import F32, U8, U32, U32x2, U64x2, signed
from memm_mpi.decoding.dictionary import GOES_ON, USE_BITS, Use
from memm_mpi.decoding.gaps import CUT, FREE, IN_CLUSTER, JOIN
from memm_mpi.features.hashing import EMPTY_KEY, extend, home_slot, probe
from memm_mpi.kernels import inline
from memm_mpi.kernels.vector import prefetch

# The fields of a match: a place where words start. Bit n of a mask is a word of n + 1 characters.
_FIELDS = 6
START, SOFT_MASK, NEVER_MASK, FORCED_LENGTH, SOFT_LENGTH, FAVOURED_LENGTH = range(_FIELDS)

# In log odds, for a soft word of two characters and for a longer one. Higher, and a general
# dictionary overrules the model; lower, and a domain's own words do not hold together.
_SOFT_BONUSES = 2.5, 5.0

_SOFT, _FORCED = int(Use.SOFT), int(Use.FORCED)
_LOOK_AHEAD = 6
_FITS_IN_CACHE = 1 << 15


@inline
def find_matches(prefixes: U64x2, text: U32, gaps: U8, matches: U32x2) -> int:
    """Returns how many. A soft word frees the gaps inside it: its punctuation belongs there."""
    count = 0
    for start in range(len(text) if len(prefixes) else 0):
        if len(prefixes) > _FITS_IN_CACHE and start + _LOOK_AHEAD + 3 <= len(text):
            _fetch_prefixes(prefixes, text[start + _LOOK_AHEAD :])
        ahead, key = text[start:], EMPTY_KEY
        soft = never = forced = longest_soft = 0
        for last in range(len(ahead)):
            key = extend(key, ahead[last])
            payload = signed(prefixes[probe(prefixes, key), 1])
            use = payload & USE_BITS
            if use > _SOFT:
                if use == _FORCED:
                    forced = last + 1
                else:
                    never |= 1 << last
            is_soft = (use == _SOFT) & (last > 0)  # One character has no gap to close.
            soft |= is_soft << (last & 31)
            longest_soft = max(longest_soft, is_soft * (last + 1))
            if not payload & GOES_ON:
                break
        if soft | never | forced:
            match = matches[count]
            match[START], match[SOFT_MASK] = start, soft
            match[NEVER_MASK], match[FORCED_LENGTH] = never, forced
            count += 1
            for gap in range(start + 1, start + longest_soft):
                gaps[gap] = FREE if gaps[gap] == CUT else gaps[gap]
    return count


@inline
def _fetch_prefixes(prefixes: U64x2, codes: U32) -> None:
    key = EMPTY_KEY
    for i in range(3):
        key = extend(key, codes[i])
        prefetch(prefixes, 2 * signed(home_slot(prefixes, key)))


@inline
def force_words(matches: U32x2, overrides: U8, gaps: U8) -> None:
    """Of forced words that overlap, the leftmost wins. None may cut a grapheme cluster."""
    stop = 0
    for i in range(len(matches)):
        start = signed(matches[i, START])
        if matches[i, FORCED_LENGTH] and start >= stop:
            stop = start + signed(matches[i, FORCED_LENGTH])
            for gap in range(start, stop + 1):
                in_cluster = len(overrides) > 0 and overrides[gap] == IN_CLUSTER
                gaps[gap] = JOIN if start < gap < stop or in_cluster else CUT


@inline
def favour_words(matches: U32x2, gaps: U8) -> None:
    """Choose the soft words that earn a bonus: those that overlap no longer one.

    So listing a word can never cut apart a longer one that is listed.
    """
    for i in range(len(matches)):
        length = _longest_allowed(signed(matches[i, SOFT_MASK]), gaps[matches[i, START] :])
        matches[i, SOFT_LENGTH] = matches[i, FAVOURED_LENGTH] = length
    for i in range(len(matches)):
        length, other = matches[i, SOFT_LENGTH], i + 1
        while other < len(matches) and matches[other, START] < matches[i, START] + length:
            matches[i, FAVOURED_LENGTH] *= length >= matches[other, SOFT_LENGTH]
            matches[other, FAVOURED_LENGTH] *= length <= matches[other, SOFT_LENGTH]
            other += 1


@inline
def _longest_allowed(mask: int, gaps: U8) -> int:
    """Of the words that start at the first gap, the longest that may be cut at both ends."""
    length = longest = 0
    while mask and gaps[0] != JOIN:
        length += 1
        longest = length if mask & 1 and gaps[length] != JOIN else longest
        mask >>= 1
    return longest


@inline
def bars_a_word(matches: U32x2) -> bool:
    never = 0
    for i in range(len(matches)):
        never |= signed(matches[i, NEVER_MASK])
    return never != 0


def new_matches(size: int) -> U32x2:
    return np.empty((size, _FIELDS), np.uint32)


def soft_bonuses(temperature: float) -> F32:
    """By a word's length, as scores."""
    by_length = np.take([0, 0, *_SOFT_BONUSES], np.arange(limits.SOFT_WORD_LENGTH + 1), mode="clip")
    return (temperature * by_length).astype(np.float32)
