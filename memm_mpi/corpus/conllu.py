"""CoNLL-U treebanks."""

import re
from collections.abc import Iterator

from memm_mpi.corpus.block import Block
from memm_mpi.corpus.rows import split_row

_FIELDS = 10
_ID = re.compile(r"[0-9]+([-.][0-9]+)?")


def is_conllu_row(row: list[str]) -> bool:
    return len(row) == _FIELDS and _ID.fullmatch(row[0]) is not None


def parse_conllu(block: Block) -> Iterator[tuple[list[str], list[str]]]:
    """Each sentence's FORM and UPOS columns, without ranges (3-4) and empty nodes (5.1)."""
    words: list[str] = []
    tags: list[str] = []
    for number, line in block.lines():
        row = split_row(line, tabbed=True)
        if not row:
            if words:
                yield words, tags
                words, tags = [], []
        elif is_conllu_row(row):
            if row[0].isdigit():
                words.append(row[1])
                tags.append(row[3])
        elif not row[0].startswith("#"):
            raise block.error(number, "not CoNLL-U: expected an id and 9 more fields between tabs")
    if words:
        yield words, tags
