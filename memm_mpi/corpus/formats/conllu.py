"""CoNLL-U treebanks."""

import re
from collections.abc import Iterator
from dataclasses import replace

from memm_mpi.corpus.block import Block
from memm_mpi.corpus.formats.format import BLANK_LINE, Format
from memm_mpi.corpus.opening import Opening, most
from memm_mpi.corpus.rows import split_row
from memm_mpi.corpus.segmented import Segmented
from memm_mpi.corpus.tagged import Tagged
from memm_mpi.errors import InputError

_FIELDS = 10
_WORD, _UPOS, _XPOS = 1, 3, 4
_ID = re.compile(r"[0-9]+([-.][0-9]+)?")


def _is_row(row: list[str]) -> bool:
    return len(row) == _FIELDS and _ID.fullmatch(row[0]) is not None


def _opening_rows(opening: Opening) -> list[list[str]]:
    return [split_row(line, tabbed=True) for line in opening.lines if line.lstrip()[0] != "#"]


def _fits(opening: Opening) -> bool:
    return most(map(_is_row, _opening_rows(opening)))


def _settle(opening: Opening, block: Block) -> Block:
    rows = _opening_rows(opening)
    if not rows:
        raise InputError(f"{opening.source}: no sentences in it")
    has_upos = any(row[_UPOS] != "_" for row in filter(_is_row, rows))
    return replace(block, tag_field=_UPOS if has_upos else _XPOS)


def _sentences(block: Block) -> Iterator[list[str]]:
    """Each sentence's words and tags in turn, without ranges (3-4) and empty nodes (5.1)."""
    fields: list[str] = []
    for number, line in block.lines():
        row = split_row(line, tabbed=True)
        if not row:
            yield fields
            fields = []
        elif _is_row(row):
            if row[0].isdigit():
                fields += row[_WORD], row[block.tag_field]
        elif not row[0].startswith("#"):
            raise block.error(number, "not CoNLL-U: expected an id and 9 more fields between tabs")
    yield fields


def _parse_segmented(block: Block) -> Segmented:
    return Segmented.from_words(fields[::2] for fields in _sentences(block))


def _parse_tagged(block: Block) -> Tagged:
    return Tagged.from_flat_sentences(_sentences(block), 2)


FORMAT = Format("conllu", _fits, BLANK_LINE, _settle, _parse_segmented, _parse_tagged)
