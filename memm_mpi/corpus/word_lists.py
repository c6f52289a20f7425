"""Plain word lists, jieba's `word[ freq][ tag]` and pkuseg's `word[<TAB>POS]`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memm_mpi.corpus.text import Source, read_text

_FREQUENCY_DIGITS = 18
# The usual shapes of a line are taken apart here, in bulk, and the rest by _split_entry.
_LINE = re.compile(rf"(?:(\S++)(?: ([0-9]{{1,{_FREQUENCY_DIGITS}}})(?: [a-z]+)?)?|(.*))\n")
# jieba's tags are lower-case letters; others are believed only after a frequency.
_TAG = re.compile("[a-z]+")
_TAG_AFTER_FREQUENCY = re.compile("[a-z][a-z0-9_]*|[A-Z]g|[A-Z]{2,}")
# After a Latin word, only the size of jieba's own tags tells `iPhone nz` from `machine learning`.
_TAG_AFTER_LATIN = re.compile("[a-z]{1,2}|eng|nrt|nrfg")


class Entry(NamedTuple):
    word: str
    frequency: int | None
    line: int


def read_word_list(source: Source, encoding: str | None = None) -> Iterator[Entry]:
    """Each line's word, which may hold spaces, and its frequency. Tags are dropped."""
    for first_line, piece in read_text(source, encoding):
        for number, (word, frequency, other) in enumerate(_LINE.findall(piece), first_line):
            if word:
                yield Entry(word, int(frequency) if frequency else None, number)
            elif line := other.strip():
                yield Entry(*_split_entry(line), number)


def _split_entry(line: str) -> tuple[str, int | None]:
    if "\t" in line:
        word, _, rest = line.partition("\t")
        after = rest.split()[0]
        return word.rstrip(), int(after) if _is_frequency(after) else None
    fields = line.split()
    if len(fields) == 1:
        return line, None
    before, last = fields[-2:]
    if len(fields) > 2 and _is_frequency(before) and _TAG_AFTER_FREQUENCY.fullmatch(last):
        return line.rsplit(None, 2)[0], int(before)
    if _is_frequency(last):
        return line.rsplit(None, 1)[0], int(last)
    tag = _TAG_AFTER_LATIN if before.isascii() else _TAG
    return line.rsplit(None, 1)[0] if tag.fullmatch(last) else line, None


def _is_frequency(field: str) -> bool:
    return field.isdecimal() and len(field) <= _FREQUENCY_DIGITS
