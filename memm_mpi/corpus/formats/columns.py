"""One token a line with its tag last, and a blank line after each sentence."""

import re
from dataclasses import replace

import numpy as np

from memm_mpi.corpus.block import Block, quote
from memm_mpi.corpus.character_tags import (
    CHARACTER_TAG,
    OTHER_TASK,
    UNKNOWN_MARK,
    Fields,
    follow_tags,
    is_two_tag_scheme,
    unknown_gaps,
    unknown_tag,
    without_spaces,
)
from memm_mpi.corpus.formats.format import BLANK_LINE, Format
from memm_mpi.corpus.headings import check_for_headings
from memm_mpi.corpus.opening import Opening, most
from memm_mpi.corpus.rows import DOCUMENT_START, measure_rows, split_row, wrong_width
from memm_mpi.corpus.segmented import Segmented
from memm_mpi.corpus.tagged import UNKNOWN_TAG, Tagged
from memm_mpi.errors import InputError

_UPPER_CASE_TAG = re.compile(r"[BIMESLU][-_][^/]+|[A-Z][A-Z0-9$+_-]*")
_SHORT_TAG = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,7}|[0-9]")
_PARTIAL_LABEL = re.compile(r"[?*]|[BMIESO](-\w+)?(\|[BMIESO](-\w+)?)+")
_ONE_TAG_OR_NONE = "a token needs one tag, or in training with --format partial the tag ?"
_DOCUMENT_START_LINE = re.compile(f"^{DOCUMENT_START}.*", re.MULTILINE)


def is_even_table(opening: Opening) -> bool:
    width, _, rows = _measure(opening)
    return width > 1 and len(rows) > 1 and most(len(row) == width for row in rows.values())


def _measure(opening: Opening) -> tuple[int, bool, dict[int, list[str]]]:
    """The usual width, whether only tabs separate, and the rows by their line numbers."""
    width, tabbed = measure_rows(opening.lines)
    rows = {
        number: split_row(line, tabbed, width)
        for number, line in opening.numbered.items()
        if not line.startswith(DOCUMENT_START)
    }
    return width, tabbed, rows


def _fits(opening: Opening) -> bool:
    width, _, rows = _measure(opening)

    def lacks_its_tag(row: list[str]) -> bool:
        is_token = len(row[0]) == 1 or (opening.partial and opening.needs_tags)
        return row[-1] == UNKNOWN_MARK and len(row) == width > 1 and is_token and len(rows) > 1

    return most(_is_tagged_row(row, width) or lacks_its_tag(row) for row in rows.values())


def _is_tagged_row(row: list[str], width: int) -> bool:
    token, tag = row[0], row[-1]
    if len(row) < 2:
        return False
    if len(token) == 1 and CHARACTER_TAG.fullmatch(tag):
        return True
    if len(token) == 1 and len(row) == 2 and _PARTIAL_LABEL.fullmatch(tag):
        return True
    # A short Latin word passes for a tag only after a token in another script.
    return len(row) == width and bool(
        _UPPER_CASE_TAG.fullmatch(tag) or (not token.isascii() and _SHORT_TAG.fullmatch(tag))
    )


def _settle(opening: Opening, block: Block) -> Block:
    width, tabbed, rows = _measure(opening)
    rows = {number: row for number, row in rows.items() if len(row) == width > 1}
    if opening.guessed:
        _refuse_partial_labels(opening, rows)
    if opening.needs_tags:
        check_for_headings(opening, rows)
    two_tags = is_two_tag_scheme([row[-1] for row in rows.values()])
    return replace(
        block, width=max(width, 2), tabbed=tabbed, two_tags=two_tags, partial=opening.partial
    )


def _refuse_partial_labels(opening: Opening, rows: dict[int, list[str]]) -> None:
    if opening.partial:
        rows = {number: row for number, row in rows.items() if row[-1] != UNKNOWN_MARK}
    partial = [number for number, row in rows.items() if _PARTIAL_LABEL.fullmatch(row[-1])]
    others = {row[-1] for row in rows.values() if not _PARTIAL_LABEL.fullmatch(row[-1])}
    # Among parts of speech, ? and * can be tags like any other.
    if partial and all(tag == "O" or CHARACTER_TAG.fullmatch(tag) for tag in others):
        tag = quote(rows[partial[0]][-1])
        cause = f"{tag} looks like a partial label; {_ONE_TAG_OR_NONE}"
        raise InputError.at(opening.source, partial[0], cause)


def _parse_segmented(block: Block) -> Segmented:
    if DOCUMENT_START in block.text:
        block = replace(block, text=_DOCUMENT_START_LINE.sub("", block.text))
    fields = Fields(block)
    first = np.flatnonzero(np.diff(fields.line, prepend=-1))
    widths = np.diff(first, append=len(fields.line))
    last = first + widths - 1
    lines = fields.line[first]
    opens = np.diff(lines, prepend=-1) > 1
    is_space = (widths < block.width) & fields.open_with_space_token(lines)
    malformed = ~is_space & ((widths != block.width) | (fields.length[first] > 1))
    roles = fields.roles(fields.start[last], fields.length[last])
    is_marked = (roles == ord(UNKNOWN_MARK)) & (fields.length[last] == 1)
    unknown = is_marked & block.partial
    if unknown.any():
        block.admit_unknown(int(lines[unknown.argmax()]))
    starts, at, cause = follow_tags(roles, opens, malformed, block.two_tags, unknown)
    if at is not None:
        if is_marked[at] and not malformed[at]:
            cause = _ONE_TAG_OR_NONE
        elif not malformed[at]:
            cause = cause or unknown_tag(fields.field(last[at]), block)
        elif widths[at] != block.width:
            cause = wrong_width(int(widths[at]), block.width)
        else:
            cause = f"{fields.quote(first[at])} is not one character; {OTHER_TASK}"
        raise block.error(int(lines[at]), cause)
    characters = fields.codes[fields.start[first]]
    characters[is_space] = ord(" ")
    return without_spaces(characters, starts, opens, unknown_gaps(unknown, block.two_tags))


def _parse_tagged(block: Block) -> Tagged:
    fields: list[str] = []
    lengths = [0]
    for number, line in block.lines():
        row = split_row(line, block.tabbed, block.width)
        if len(row) == block.width:
            if block.partial and row[-1] == UNKNOWN_MARK:
                block.admit_unknown(number)
                row[-1] = UNKNOWN_TAG
            fields += row
            lengths[-1] += 1
        elif not row or row[0] == DOCUMENT_START:
            lengths.append(0)
        else:
            raise block.error(number, wrong_width(len(row), block.width))
    return Tagged.from_fields(fields, block.width, lengths)


FORMAT = Format("columns", _fits, BLANK_LINE, _settle, _parse_segmented, _parse_tagged)
