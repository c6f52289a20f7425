"""Where a text must be cut, and where it must not, whatever the model thinks.

From weakest to strongest, the rules are: punctuation; numbers, ASCII runs and links; whitespace;
forced words; grapheme clusters. The common ones are compiled. The rare ones are regular
expressions, whose results reach the kernel as overrides.
"""

import re
from collections.abc import Collection, Iterator
from functools import cache

import numpy as np

from memm_mpi.arrays import U8, U32, Array, bounds_of, signed, to_codes, to_text
from memm_mpi.decoding.gaps import CUT, FREE, IN_CLUSTER, JOIN
from memm_mpi.decoding.numbers import mark_sign
from memm_mpi.features.characters import fold_width, paint
from memm_mpi.features.lexicon import WordList
from memm_mpi.kernels import inline

RULES = ("numbers", "ascii", "links", "punctuation")
Span = tuple[int, int]

SPACE, _ASCII, _DIGIT, _RARE, _LINK_SIGN, _HAN, _NUMERAL, _LOOSE_MARK = (
    1 << bit for bit in range(8)
)
_COMMON_SHARE = 0.02  # Of a corpus's words.
_HAN_AND_MARK = _HAN | _LOOSE_MARK
_HAN_RANGES = "\u3400\u4dbf\u4e00\u9fff\uf900\ufaff\U00020000\U0003ffff"
_NUMERALS = "零一二三四五六七八九十百千万萬亿億两兩"
# Each string is the ways to write one mark.
_MARKS = (
    *(mark + chr(ord(mark) + 0xFEE0) for mark in "!\"'(),-./:;?[\\]_{}~|*#"),
    *"、。〈〉《》「」『』【】〔〕〖〗‘’“”–—―…‥",
    "·•‧・",
)
_SPACES = (
    "\t\r\x1c \x85\x85\xa0\xa0\u1680\u1680\u2000\u200a\u2028\u2029\u202f\u202f\u205f\u205f"
    "\u3000\u3000"
)
# Characters that never join a grapheme cluster, so long as they have only each other for company.
# NUL is left out, because the compiled path uses it to separate tokens.
_PLAIN = (
    "\x01\u02ff\u0370\u0482\u048a\u052f\u1e00\u200b\u2010\u20cf\u2100\u2bff\u2e00\u3029"
    "\u3030\u3098\u309b\u9fff\uac00\ud7a3\ue000\ufaff\ufe10\ufe1f\ufe30\ufe6f\uff01\uff9d"
    "\uffe0\uffff\U0001f300\U0001f3fa\U0001f400\U0001faff\U00020000\U0003ffff"
)
_LINK = re.compile(
    r"""(?<![A-Za-z0-9]) (?:
        (?: [A-Za-z0-9][A-Za-z0-9+]{0,31}:// | [Ww]{3}\. )
        (?: [.,;:!?']*+ (?: [\w~/\#@$&*+=%-] | \([\w.,:%+-]*+\) | \[[\w.:-]*+\] ) )++
      | [A-Za-z0-9][\w.%+-]{0,63}+ @ [A-Za-z0-9-]++ (?: \.[A-Za-z0-9-]++ )++
    )""",
    re.ASCII | re.VERBOSE,
)
# CR LF is a cluster too, but as whitespace it stays together anyway. A flag's two letters are
# matched outright, because \X would count back over every flag before them.
_CLUSTER = r"\r|\p{RI}{2}[\p{GCB=Extend}\p{GCB=ZWJ}\p{GCB=SpacingMark}]*|\X"
_AT, _COLON, _SLASH, _DOT, _W = b"@:/.w"


@cache
def character_flags(rules: frozenset[str]) -> U8:
    """What each code point is to these rules."""
    flags = np.full(0x110000, _RARE, np.uint8)
    paint(flags, _PLAIN, 0)
    paint(flags, _SPACES, SPACE)
    if "ascii" in rules:
        paint(flags, "09AZaz", _ASCII)
    if "numbers" in rules:
        flags[[*map(ord, "0123456789０１２３４５６７８９")]] |= _DIGIT
    if "links" in rules:
        flags[[_AT, _SLASH, _DOT]] |= _LINK_SIGN
    return flags


def model_flags(rules: frozenset[str], known: WordList) -> U8:
    """`character_flags`, with the marks that no word of the corpus has after a Han character."""
    flags = character_flags(rules)
    if "punctuation" not in rules or not known.words:
        return flags
    flags = flags.copy()
    for first, last in zip(_HAN_RANGES[::2], _HAN_RANGES[1::2], strict=True):
        flags[ord(first) : ord(last) + 1] |= _HAN
    flags[to_codes(_NUMERALS)] |= _NUMERAL

    codes = to_codes("\n".join(["", *known.words, ""]))
    kinds = flags[codes]
    before, here, after = kinds[:-2], kinds[1:-1], kinds[2:]
    after_han = before & ~here & _HAN != 0
    in_a_number = before & after & _NUMERAL != 0
    attached = set(to_text(codes[1:-1][after_han & ~in_a_number & (here & SPACE == 0)]))
    # The model has learnt the commonest marks well, so their probabilities are left as they are.
    common = np.flatnonzero(known.counts >= _COMMON_SHARE * known.counts.sum())
    left_to_model = attached | {known.words[number] for number in common}
    loose = "".join(spellings for spellings in _MARKS if left_to_model.isdisjoint(spellings))
    flags[to_codes(loose)] |= _LOOSE_MARK
    return flags


@inline
def needs_overrides(flags: U8, text: U32) -> bool:
    """Whether a rare rule might apply."""
    previous = 0
    for i in range(len(text)):
        code = text[i]
        if flags[code] & (_RARE | _LINK_SIGN) and (
            flags[code] & _RARE
            or code == _AT
            or (code == _SLASH and previous == _COLON)
            or (code == _DOT and previous | 0x20 == _W)
        ):
            return True
        previous = signed(code)
    return False


@inline
def mark_gaps(flags: U8, text: U32, gaps: U8) -> None:
    """`gaps[i]` lies before `text[i]`."""
    size, before, before_that = len(text), 0, 0
    after_han = 0  # _HAN, from a Han character until the end of the loose marks that follow it.
    for i in range(size):
        here = signed(flags[text[i]])
        in_a_run = before & here & (_ASCII | _DIGIT)
        at_space = (before ^ here) & SPACE
        at_loose_mark = (after_han != 0) & ((before | here) & _HAN_AND_MARK == _HAN_AND_MARK)
        after_han = (here | after_han * (here & _LOOSE_MARK != 0)) & _HAN
        gaps[i] = CUT * ((at_space != 0) | at_loose_mark) + JOIN * (in_a_run != 0)
        if before_that & here & ~before & (_DIGIT | _NUMERAL):
            if here & _DIGIT:
                mark_sign(text, i - 1, gaps)
            elif fold_width(text[i - 1]) == _DOT:  # As in 三．五
                gaps[i - 1] = gaps[i] = FREE
        before, before_that = here, before
    gaps[0] = gaps[size] = CUT


@inline
def apply_overrides(overrides: U8, gaps: U8) -> None:
    """`overrides` is as long as `gaps`, or empty."""
    for i in range(len(overrides)):
        if overrides[i] != FREE:
            gaps[i] = CUT if overrides[i] == CUT else JOIN


def find_overrides(text: str, codes: U32, rules: frozenset[str]) -> U8:
    overrides = np.full(len(text) + 1, FREE, np.uint8)
    for start, stop in _links(text, rules):
        overrides[start:stop] = JOIN
        overrides[start] = overrides[stop] = CUT
    if (character_flags(rules)[codes] & _RARE).any():
        overrides[_inside_clusters(text)] = IN_CLUSTER
    return overrides


def _links(text: str, rules: Collection[str]) -> Iterator[Span]:
    if "links" in rules and any(sign in text for sign in ("@", "://", "w.", "W.")):
        yield from (match.span() for match in _LINK.finditer(text))


def _inside_clusters(text: str) -> Array:
    import regex  # Few texts need it, and it is slow to import.

    clusters = regex.findall(_CLUSTER, text)
    inside = np.ones(len(text) + 1, np.bool_)
    inside[bounds_of(np.fromiter(map(len, clusters), np.int64))] = False
    return inside
