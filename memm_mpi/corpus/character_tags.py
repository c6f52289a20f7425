"""Characters tagged with their places in words, parsed as arrays of code points."""

import re
from collections import Counter
from collections.abc import Collection

import numpy as np

from memm_mpi.arrays import I64, U32, Array, to_codes
from memm_mpi.corpus.block import Block, quote
from memm_mpi.corpus.segmented import CUT, NOT_KNOWN, Segmented, is_space

#: A role, then a position as in B2 or M1, then a type as in B-SEG or E-n.
CHARACTER_TAG = re.compile("[BMIESbmies][1-9]?(?:[-_][^/]+)?")
UNKNOWN_MARK = "?"  # As a tag, under --format partial.
OTHER_TASK = "for other tokens and tags use --task tag"

_LATER_B = re.compile("B[2-9]", re.IGNORECASE)


class Fields:
    """Where each run of non-whitespace in a block starts, its length and its line number."""

    def __init__(self, block: Block) -> None:
        # The padding lets any field be read a few characters past its end.
        self.text = f"\n{block.text}\n    "
        self.codes = to_codes(self.text)
        space, newline = is_space(self.codes), self.codes == ord("\n")
        edges = np.flatnonzero(space[1:] != space[:-1]) + 1
        self.start, self.length = edges[::2], edges[1::2] - edges[::2]
        self.line = np.cumsum(newline)[self.start] + (block.first_line - 1)
        self._first_line, self._line_starts = block.first_line, np.flatnonzero(newline) + 1

    def field(self, index: int) -> str:
        return self.text[self.start[index] : self.start[index] + self.length[index]]

    def quote(self, index: int) -> str:
        return quote(self.field(index))

    def open_with_space_token(self, lines: I64) -> Array:
        """Which of these lines start with whitespace and then a separator."""
        starts = self._line_starts[lines - self._first_line]
        return np.asarray(is_space(self.codes[starts]) & _is_one_of(self.codes[starts + 1], " \t"))

    def roles(self, starts: I64, lengths: I64) -> U32:
        """The letter that each of these tags stands for, or 0 if it is no `CHARACTER_TAG`."""
        roles: U32 = self.codes[starts]
        if (lengths == 1).all():
            return roles
        second = self.codes[starts + 1]
        numbered = _is_one_of(second, "123456789")
        stem = 1 + numbered
        typed = _is_one_of(self.codes[starts + stem], "-_") & (lengths > stem + 1)
        roles[_is_one_of(roles, "B") & numbered & (second != ord("1"))] = ord("M")
        roles[(lengths != stem) & ~typed] = 0
        return roles


def is_two_tag_scheme(tags: Collection[str]) -> bool:
    roles = Counter(
        "M" if _LATER_B.match(tag) else tag[0].upper()
        for tag in filter(CHARACTER_TAG.fullmatch, tags)
    )
    if UNKNOWN_MARK in tags:  # Then any B may have lost its E.
        return "I" in roles and roles.keys().isdisjoint("MES")
    # In BMES and BIES every B has its E, so a stray E does not change the scheme.
    return 2 * (roles["M"] + roles["E"] + roles["S"]) < roles["B"]


def follow_tags(
    tags: U32, opens: Array, malformed: Array, two_tags: bool, unknown: Array
) -> tuple[Array, int | None, str]:
    """Which characters are known to start a word, and the index of the first fault, if any.

    The cause is given for tags out of order, and is empty for malformed entries and foreign tags.
    """
    starts = _is_one_of(tags, "B" if two_tags else "BS")
    unusable = malformed | ~(unknown | _is_one_of(tags, "BI" if two_tags else "BMIES"))
    unfinished = _is_one_of(tags, "" if two_tags else "BMI")
    must_start = opens if two_tags else opens | ~np.roll(unfinished | unknown, 1)
    starts |= must_start & unknown
    stranded = must_start & ~starts
    interrupts = starts & ~opens & np.roll(unfinished, 1)
    cut_off = unfinished & np.roll(opens, -1)
    faults = unusable | stranded | interrupts | cut_off
    if not faults.any():
        return starts, None, ""
    at = int(faults.argmax())
    if unusable[at]:
        return starts, at, ""
    if stranded[at] and opens[at]:
        return starts, at, f"tag {chr(tags[at])} cannot start a sentence"
    if stranded[at] or interrupts[at]:
        return starts, at, f"tag {chr(tags[at])} cannot follow {chr(tags[at - 1])}"
    return starts, at, f"tag {chr(tags[at])} cannot end a sentence"


def unknown_gaps(unknown_tags: Array, two_tags: bool) -> Array:
    """The characters of whose gap before them no tag tells. B and I tell of no other."""
    return unknown_tags if two_tags else unknown_tags & np.roll(unknown_tags, 1)


def without_spaces(codes: U32, starts: Array, opens: Array, unknown: Array) -> Segmented:
    """Unless a character `starts` a word, the gap before it may be `unknown`."""
    space = is_space(codes)
    lengths = np.bincount(np.cumsum(opens)[~space])
    gaps = unknown * np.uint8(NOT_KNOWN)
    gaps[starts | np.roll(space, 1)] = CUT
    return Segmented.from_gaps(codes[~space], gaps[~space], lengths[lengths > 0])


def unknown_tag(tag: str, block: Block) -> str:
    expected = "B or I" if block.two_tags else "B, M (or I), E or S"
    return f"unknown tag {quote(tag)}, expected {expected}; {OTHER_TASK}"


def _is_one_of(tags: U32, letters: str) -> Array:
    table = np.zeros(128, bool)
    table[to_codes(letters + letters.lower())] = True
    return table.take(tags, mode="clip")
