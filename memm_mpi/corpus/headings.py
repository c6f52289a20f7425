"""Titles, headers and metadata in a column file, whose last word would pass for a tag."""

import re
from collections import Counter

from memm_mpi.corpus.block import quote
from memm_mpi.corpus.character_tags import UNKNOWN_MARK
from memm_mpi.corpus.opening import Opening, most, warn
from memm_mpi.errors import InputError

_TOKEN_HEADER = re.compile(
    r"(word|token|char|character|form|text|sentence|id)s?|字符?|词语?|单词|文本", re.IGNORECASE
)
_TAG_HEADER = re.compile(
    r"(\w+[-_])?(tag|label|[ux]?pos|ner?|chunk|entity|class)s?|标签|标注|词性", re.IGNORECASE
)
_CHUNK_TAG = re.compile(r"O|[BIMESLUW][0-9]?([-_].+)?|.+[-_][BIMES]", re.IGNORECASE)
_METADATA_KEY = re.compile(r"#.*|.+[:：=]")
_ENOUGH_ROWS = 4


def check_for_headings(opening: Opening, rows: dict[int, list[str]]) -> None:
    """Refuse a row that names the columns, and warn of the first that is unlike the tokens."""
    if len(rows) < 2:
        return
    counts = Counter(row[-1] for row in rows.values())
    starts = [number for number in rows if number - 1 not in rows]
    for number in starts:
        if _TOKEN_HEADER.fullmatch(rows[number][0]) and names_the_tags(rows[number][-1]):
            cause = f"{quote(opening.numbered[number])} looks like a header; remove it"
            raise InputError.at(opening.source, number, cause)
    suspects = [
        number
        for number in starts
        if _METADATA_KEY.fullmatch(rows[number][0])
        or (number == starts[0] and counts[rows[number][-1]] == 1)
    ]
    others = [row[-1] for number, row in rows.items() if number not in suspects]
    known = [tag for tag in others if not (opening.partial and tag == UNKNOWN_MARK)]
    tags = set(known)
    if len(known) < _ENOUGH_ROWS and not _mark_chunks(tags):
        return
    tabbed = most("\t" in line for line in opening.lines)
    for number in suspects:
        line, tag = opening.numbered[number], rows[number][-1]
        if _is_out_of_place(tag, tags) or (tabbed and "\t" not in line):
            cause = f"looks like a title or metadata, but is read as a token tagged {quote(tag)}"
            warn(opening.source, number, f"{quote(line)} {cause}")
            return


def names_the_tags(field: str) -> bool:
    """Whether a header might give this name to the column of tags."""
    return bool(_TAG_HEADER.fullmatch(field))


def _mark_chunks(tags: set[str]) -> bool:
    return len(tags) > 1 and most(map(_CHUNK_TAG.fullmatch, tags), 0.75)


def _is_out_of_place(tag: str, tags: set[str]) -> bool:
    if tag in tags or not any(map(str.isalnum, tag)):
        return False
    if _mark_chunks(tags):
        return not _CHUNK_TAG.fullmatch(tag)
    return _shape(tag) not in map(_shape, tags) or len(tag) > max(map(len, tags)) + 1


def _shape(tag: str) -> tuple[bool, ...]:
    return tag.isascii(), tag.isupper(), tag.islower(), tag[0].isdigit()
