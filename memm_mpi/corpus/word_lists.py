"""Word lists, from a path, an open file or entries in memory."""

import io
import math
import os
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import IO, Any, TypeAlias

from memm_mpi.corpus.entries import COUNT, Entry, parse_entry
from memm_mpi.corpus.text import Source, name_of, read_stream, read_text
from memm_mpi.corpus.word_list_check import check_word_list
from memm_mpi.errors import InputError

__all__ = ["Entry", "WordSource", "name_of_word_list", "read_word_list"]

# An item is a line, or (word, frequency, tag) of which the last two may be left out.
WordSource: TypeAlias = Source | IO[str] | IO[bytes] | Iterable[str | Sequence[Any]]

_PATH = (str, bytes, os.PathLike)
_CHECKED_CHARACTERS = 1 << 17
# The commonest lines are taken apart here, in bulk, and the rest by parse_entry.
_WEIGHT = r"[0-9]{1,18}\.[0-9]{2,}[1-9]"
_LINE = re.compile(rf'(?:([^\s,;|，"]++)(?:[ \t](?:({COUNT})(?: ([a-z]+))?|{_WEIGHT}))?|(.*))\n')
_new_entry = partial(tuple.__new__, Entry)  # Entry() itself is a slow Python function.


def name_of_word_list(source: WordSource) -> str:
    if isinstance(source, _PATH):
        return name_of(source)
    name = getattr(source, "name", None)
    return name if isinstance(name, str) else "<word list>"


def read_word_list(source: WordSource, encoding: str | None = None) -> Iterator[Entry]:
    """The entries, in order. A list that has none gives a warning."""
    name = name_of_word_list(source)
    if isinstance(source, _PATH):
        entries = _parse_text(read_text(source, encoding), name)
    elif hasattr(source, "read"):
        entries = _parse_text(_read_open_file(source, name, encoding), name)
    else:
        entries = _parse_items(source, name)
    if first := next(entries, None):
        yield first
        yield from entries
    else:
        warnings.warn(f"{name}: no words in it", stacklevel=3)


def _read_open_file(file: Any, name: str, encoding: str | None) -> Iterator[tuple[int, str]]:
    try:
        content = file.read()
    except UnicodeError as error:
        raise InputError(f"{name}: opened with the wrong encoding ({error})") from None
    if isinstance(content, str):
        content, encoding = content.encode(errors="surrogatepass"), None
    return read_stream(io.BytesIO(content), name, encoding)


def _parse_text(pieces: Iterator[tuple[int, str]], name: str) -> Iterator[Entry]:
    opening = ""
    for _, piece in pieces:
        opening += piece
        if len(opening) >= _CHECKED_CHARACTERS:
            break
    check_word_list(name, opening[:_CHECKED_CHARACTERS])
    for first_line, piece in chain([(1, opening)], pieces):
        for number, (word, count, tag, other) in enumerate(_LINE.findall(piece), first_line):
            if word:
                yield _new_entry((word, int(count) if count else None, number, tag or None))
            elif entry := parse_entry(other, number):
                yield entry


def _parse_items(items: Iterable[Any], name: str) -> Iterator[Entry]:
    items = list(items)
    lines = (item.rstrip() if isinstance(item, str) else "" for item in items)
    check_word_list(name, "\n".join(lines)[:_CHECKED_CHARACTERS])
    for number, item in enumerate(items, 1):
        try:
            entry = _parse_item(item, number)
        except (TypeError, ValueError):
            cause = f"expected one line of text or (word, frequency, tag), not {item!r:.60}"
            raise InputError.at(name, number, cause) from None
        if entry:
            yield entry


def _parse_item(item: Any, number: int) -> Entry | None:
    if isinstance(item, str) and not re.search("[\r\n]", item.strip()):
        return parse_entry(item.lstrip("\ufeff"), number)
    if isinstance(item, (str, dict, set)) or not 1 <= len(item) <= 3:
        raise ValueError
    word, frequency, tag = (*item, None, None)[:3]
    if not isinstance(word, str) or not word.strip():
        raise ValueError
    weight = math.nan if frequency is None else float(frequency)
    return Entry(word.strip(), int(weight) if weight.is_integer() else None, number, tag)
