"""The forms that are parsed as arrays of code points: words, columns and inline tags.

Each parser returns the characters, which of them start a word, and the sentences' lengths.
"""

from typing import TypeAlias

import numpy as np

from memm_mpi.arrays import I64, U32, Array, to_codes
from memm_mpi.corpus.block import Block, quote
from memm_mpi.corpus.rows import wrong_width

Characters: TypeAlias = tuple[U32, Array, I64]

# U+3000 is the last whitespace character; every later one is clipped to the entry after it.
_IS_SPACE = np.array([chr(code).isspace() for code in range(0x3002)])
_NEWLINE, _TAB, _SLASH = map(ord, "\n\t/")
_OTHER_TASK = "for other tokens and tags use --task tag"


def parse_words(text: str) -> Characters:
    codes = to_codes(f"\n{text}\n")
    space = _is_space(codes)
    kept = np.flatnonzero(~space)
    lengths = np.diff(np.searchsorted(kept, np.flatnonzero(codes == _NEWLINE)))
    return codes[kept], space[kept - 1], lengths[lengths > 0]


def parse_columns(block: Block) -> Characters:
    fields = _Fields(block)
    first = np.flatnonzero(np.diff(fields.line, prepend=-1))
    widths = np.diff(first, append=len(fields.line))
    last = first + widths - 1
    lines = fields.line[first]
    opens = np.diff(lines, prepend=-1) > 1
    malformed = (widths != block.width) | (fields.length[first] > 1) | (fields.length[last] > 1)
    tags = fields.codes[fields.start[last]]
    starts, at, cause = _follow_tags(tags, opens, malformed, block.two_tags)
    if at is not None:
        if widths[at] != block.width:
            cause = wrong_width(int(widths[at]), block.width)
        elif fields.length[first[at]] > 1:
            cause = f"{fields.quote(first[at])} is not one character; {_OTHER_TASK}"
        elif not cause:
            cause = f"{_unknown_tag(fields.quote(last[at]), block)}; {_OTHER_TASK}"
        raise block.error(int(lines[at]), cause)
    return _without_spaces(fields.codes[fields.start[first]], starts, opens)


def parse_inline(block: Block) -> Characters:
    fields = _Fields(block)
    opens = np.diff(fields.line, prepend=-1) > 0
    malformed = (fields.length != 3) | (fields.codes[fields.start + 1] != _SLASH)
    tags = fields.codes[fields.start + fields.length - 1]
    starts, at, cause = _follow_tags(tags, opens, malformed, block.two_tags)
    if at is not None:
        if malformed[at]:
            cause = f"{fields.quote(at)} is not one character, a slash and a tag"
        cause = cause or _unknown_tag(quote(chr(tags[at])), block)
        raise block.error(int(fields.line[at]), f"{cause}; for word/POS give --format pos")
    return _without_spaces(fields.codes[fields.start], starts, opens)


class _Fields:
    """Where each run of non-whitespace in a block starts, its length and its line number."""

    def __init__(self, block: Block) -> None:
        self.text = f"\n{block.text}\n"
        self.codes = codes = to_codes(self.text)
        space, newline = _is_space(codes), codes == _NEWLINE
        if block.form == "columns":
            # A space that stands alone before a line's first tab is that line's character.
            space[1:-2] &= ~(newline[:-3] & ~newline[1:-2] & (codes[2:-1] == _TAB) & ~space[3:]) | (
                codes[1:-2] == _TAB
            )
        edges = np.flatnonzero(space[1:] != space[:-1]) + 1
        self.start, self.length = edges[::2], edges[1::2] - edges[::2]
        self.line = np.cumsum(newline)[self.start] + (block.first_line - 1)

    def quote(self, field: int) -> str:
        return quote(self.text[self.start[field] : self.start[field] + self.length[field]])


def _follow_tags(
    tags: U32, opens: Array, malformed: Array, two_tags: bool
) -> tuple[Array, int | None, str]:
    """Which characters start a word, and the index of the first fault, if any.

    The cause is given for tags out of order, and is empty for malformed entries and unknown tags.
    """
    starts = _is_one_of(tags, "B" if two_tags else "BS")
    unusable = malformed | ~_is_one_of(tags, "BI" if two_tags else "BMIES")
    unfinished = _is_one_of(tags, "" if two_tags else "BMI")
    must_start = opens if two_tags else opens | ~np.roll(unfinished, 1)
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


def _without_spaces(codes: U32, starts: Array, opens: Array) -> Characters:
    space = _is_space(codes)
    lengths = np.bincount(np.cumsum(opens)[~space])
    return codes[~space], (starts | np.roll(space, 1))[~space], lengths[lengths > 0]


def _unknown_tag(tag: str, block: Block) -> str:
    return f"unknown tag {tag}, expected {'B or I' if block.two_tags else 'B, M (or I), E or S'}"


def _is_space(codes: U32) -> Array:
    return _IS_SPACE.take(codes, mode="clip")


def _is_one_of(tags: U32, letters: str) -> Array:
    table = np.zeros(128, bool)
    table[to_codes(letters + letters.lower())] = True
    return table.take(tags, mode="clip")
