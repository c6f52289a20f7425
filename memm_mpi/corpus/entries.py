"""One line of a word list: a word, which may hold spaces, then perhaps numbers and tags."""

import csv
import re
from decimal import Decimal
from typing import NamedTuple

COUNT = "[0-9]{1,18}"  # So that it fits 64 bits.

_THOUSANDS_MARK = re.compile("[,'\xa0\u202f]")
_COUNT = re.compile(
    rf"\d{{1,18}}(?:\.0+)?|\d{{1,3}}(?:{_THOUSANDS_MARK.pattern}\d{{3}}){{1,5}}"
    r"|\d(?:\.\d+)?[eE]\+(?:0?\d|1[0-7])"  # A large count, as a spreadsheet shows it.
)
_NUMBER = re.compile(rf"{_COUNT.pattern}|[-+]?\d{{1,18}}(?:[.,]\d+)?(?:[eE][-+]?\d+)?")
_VERSION = re.compile(r"\d+\.\d\d?")
_TREEBANK_TAG = "[A-Z]g|N[NRT]|NNP?S?|V[VAB]|JJ|AD|NOUN|PROPN|VERB|AD[JV]|PER|LOC|ORG"
_TAG = re.compile(f"[a-z]+[0-9]?|{_TREEBANK_TAG}")
_TAG_AFTER_NUMBER = re.compile("[a-z][a-z0-9_]*|[A-Z]g|[A-Z]{2,}")
# After a Latin word, only the size of jieba's own tags tells `iPhone nz` from `machine learning`.
_TAG_AFTER_LATIN = re.compile("[a-z]{1,2}|eng|nrt|nrfg")
_LATIN = re.compile("[ -\u036f\u1e00-\u1eff]+")
# A spreadsheet's first cell, and the mark that ends it.
_FIRST_CELL = re.compile(r'("(?:[^"]|"")++"|[^,;|，]++)([,;|，]|$)')
_TABBED_FIELD = re.compile("[^ \t\u3000]+")
# A comment, a Markdown fence, Excel's `sep=;` or an empty row of a spreadsheet.
_NOT_A_WORD = re.compile(r"#+\s.*|```\w*|sep=.?|[,;]{2,}")
_MOST_FIELDS = 64


class Entry(NamedTuple):
    word: str
    frequency: int | None
    line: int
    tag: str | None = None


def parse_entry(line: str, number: int) -> Entry | None:
    """None for a line that holds no word."""
    line = line.strip()
    if not line:
        return None
    word, *fields = _split_at_tabs(line) or _split_as_cells(line) or _split_at_spaces(line)
    if _NOT_A_WORD.fullmatch(word):
        return None
    frequency, tag = _frequency_and_tag(fields)
    return Entry(word, frequency, number, tag)


def _split_at_tabs(line: str) -> list[str] | None:
    word, tab, rest = line.partition("\t")
    return [_unquoted(word.rstrip()), *map(_unquoted, _TABBED_FIELD.findall(rest))] if tab else None


def _unquoted(cell: str) -> str:
    is_quoted = cell[0] == cell[-1] == '"' and cell.strip('" ')
    return cell[1:-1].replace('""', '"').strip() if is_quoted else cell


def _split_as_cells(line: str) -> list[str] | None:
    """Words hold commas too, so a number or a tag must follow the first one."""
    first = _FIRST_CELL.match(line)
    if not first or len(line) > csv.field_size_limit():
        return None
    cell, mark = first.groups()
    is_quoted = _unquoted(cell) != cell
    if not (mark or is_quoted):
        return None
    word, *cells = map(str.strip, next(csv.reader([line], delimiter=mark or ",")))
    fields = [cell for cell in cells if cell]
    if not word:
        return None
    if is_quoted:
        return [word, *fields]
    if not fields:
        return [word] if mark in ",;" else None
    if not _NUMBER.fullmatch(fields[0]):
        is_counted = len(fields) > 1 and _NUMBER.fullmatch(fields[1])
        is_annotated = len(fields) > 1 and _is_tag(fields[-1], word) and not word.isascii()
        return [word, *fields] if is_counted or is_annotated or _is_tag(fields[0], word) else None
    if mark == "," and _NUMBER.fullmatch(line.split()[-1]) and word.split()[-1].isdecimal():
        return None  # The comma is inside a number: `12,480`, or `面包 1,024`.
    # Several numbers are MeCab's context ids and cost, none of them a frequency.
    is_mecab = len(fields) > 3 and all(map(_NUMBER.fullmatch, fields[:3]))
    return [word, *fields[3 * is_mecab :]]


def _split_at_spaces(line: str) -> list[str]:
    parts = line.rsplit(None, _MOST_FIELDS)
    return line.rsplit(None, _count_fields(parts))


def _count_fields(parts: list[str]) -> int:
    """How many of the last parts are not the word's."""
    if len(parts) == 1:
        return 0
    before, last = parts[-2:]
    if len(parts) > 2 and _NUMBER.fullmatch(before) and _TAG_AFTER_NUMBER.fullmatch(last):
        return 2
    if not _NUMBER.fullmatch(last):
        return int(_is_tag(last, before))
    for start in range(2 - len(parts) % 2, len(parts) - 1, 2):
        tags, counts = parts[start::2], parts[start + 1 :: 2]
        if all(map(_COUNT.fullmatch, counts)) and all(_is_tag(t, parts[start - 1]) for t in tags):
            return len(parts) - start
    is_version = before.isascii() and _VERSION.fullmatch(last)  # As in `Web 2.0`.
    return 0 if is_version else 1


def _is_tag(field: str, word: str) -> bool:
    return bool((_TAG_AFTER_LATIN if _LATIN.fullmatch(word) else _TAG).fullmatch(field))


def _frequency_and_tag(fields: list[str]) -> tuple[int | None, str | None]:
    """A weight with a fraction or a sign is no frequency: in an IDF file it is the inverse."""
    tags = [field for field in fields if not _NUMBER.fullmatch(field)]
    counts = [int(Decimal(_THOUSANDS_MARK.sub("", f))) for f in fields if _COUNT.fullmatch(f)]
    if len(tags) == len(counts) > 1 and tags == fields[::2]:  # HanLP counts each tag of a word.
        return min(sum(counts), 10**18), tags[counts.index(max(counts))]
    return counts[0] if counts else None, tags[0] if tags else None
