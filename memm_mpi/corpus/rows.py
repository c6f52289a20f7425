"""Lines of a column file as rows of fields."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence

from memm_mpi.corpus.text import Source, name_of, read_lines
from memm_mpi.errors import InputError

DOCUMENT_START = "-DOCSTART-"

_ASCII_SEPARATED = re.compile(r"^\s(?=[ \t])|[^ \t]+")


def split_row(line: str, tabbed: bool, width: int = 0) -> list[str]:
    """The fields of a line; none if it is blank.

    Whitespace can be a token between tabs, or wherever that gives the line its `width`.
    """
    if tabbed and "\t" in line:
        row = [field.strip(" ") or field for field in line.rstrip().split("\t") if field]
    else:
        row = line.split()
    if len(row) == width or not row or not width:
        return row
    with_spaces = _ASCII_SEPARATED.findall(line.rstrip())
    return with_spaces if len(with_spaces) == width else row


def measure_rows(lines: Sequence[str]) -> tuple[int, bool]:
    """The usual number of fields in these lines, and whether only tabs separate them."""
    plain = [line for line in lines if not (line[0].isspace() or line.startswith(DOCUMENT_START))]
    lines = plain or lines
    (spaced_width, spaced_votes), (width, votes) = (
        Counter(len(split_row(line, tabbed)) for line in lines).most_common(1)[0]
        for tabbed in (False, True)
    )
    # A tag appended with a tab to space-separated columns leaves spaces in every line.
    if (spaced_width > width and spaced_votes >= votes) or not any("\t" in line for line in lines):
        return spaced_width, False
    return width, True


def wrong_width(found: int, expected: int) -> str:
    hint = "; is the tag missing?" if found == expected - 1 else ""
    return f"{found} column{'s' * (found != 1)} where other lines have {expected}{hint}"


def read_token_rows(
    source: Source, encoding: str = "utf-8", widths: Collection[int] = ()
) -> Iterator[tuple[int, list[str], list[list[str]]]]:
    """Each sentence of a column file, tagged or not: its first line's number, lines and rows.

    `widths` are those the caller can use. They settle whether a space between tabs separates.
    """
    width, tabbed = 0, False
    for first_line, lines in read_paragraphs(source, encoding):
        if _is_odd_document_start(lines, (width,) if width else widths):
            first_line, lines = first_line + 1, lines[1:]
            if not lines:
                continue
        if not width:
            # Only the first sentence can decide: the next may not have been typed yet.
            width, tabbed = measure_rows(lines)
            by_tabs = len(split_row(lines[0], tabbed=True))
            if "\t" in lines[0] and width not in widths and by_tabs in widths:
                width, tabbed = by_tabs, True
        rows = [split_row(line, tabbed, width) for line in lines]
        for offset, row in enumerate(rows):
            if len(row) != width:
                cause = f"expected {width} columns as in other lines, found {len(row)}"
                raise InputError.at(name_of(source), first_line + offset, cause)
        yield first_line, lines, rows


def _is_odd_document_start(lines: list[str], widths: Collection[int]) -> bool:
    """Whether a sentence opens with a document mark that lacks the columns of a token."""
    if not lines[0].startswith(DOCUMENT_START):
        return False
    if len(lines) > 1:
        widths = measure_rows(lines)[:1]
    return bool(widths) and len(lines[0].split()) not in widths


def read_paragraphs(source: Source, encoding: str) -> Iterator[tuple[int, list[str]]]:
    """Each run of lines that are not blank, with its first line's number."""
    lines: list[str] = []
    for number, line in read_lines(source, encoding):
        if line.strip():
            lines.append(line)
        elif lines:
            yield number - len(lines), lines
            lines = []
    if lines:
        yield number + 1 - len(lines), lines
