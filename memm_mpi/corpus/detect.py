"""What a corpus file's opening lines say about all of it."""

import re
from collections import Counter
from collections.abc import Iterable

from memm_mpi.corpus.block import Block
from memm_mpi.corpus.conllu import is_conllu_row
from memm_mpi.corpus.rows import measure_rows, split_row

OPENING_CHARACTERS = 1 << 14
OPENING_LINES = 500

# Mean word lengths that only clauses reach. Real Chinese and Japanese corpora are near 1.7,
# and alphabetic ones near 5.
_CJK_CLAUSE, _ANY_CLAUSE = 5, 12
_CJK = re.compile("[\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]")

_CHARACTER_TAG = re.compile("[BMIES]", re.IGNORECASE | re.ASCII)
_UPPER_CASE_TAG = re.compile(r"[BIMESLU][-_][^/]+|[A-Z][A-Z0-9$+_-]*")
_SHORT_TAG = re.compile(r"[A-Za-z][A-Za-z0-9_-]{0,7}|[0-9]")
_INLINE_TOKEN = re.compile("./[BMIES]", re.IGNORECASE | re.ASCII)
_POS_TOKEN = re.compile(r"./[A-Za-z][^/]*$")

# Tables as spreadsheets and other tools save them, which would pass for bare words.
_MISSAVED_COLUMNS = {
    r'\S+[,;]"?([BMIESObmies]|[BMIES]-\w+)"?': "commas or semicolons between columns; use tabs",
    r'"[^\t]+"(\t"[^\t]+")+': "quotes around every field; save it without them",
    r"[BMIESO]\s+[^\x00-\x7f]|[BMIES]-[A-Z]+\s.+": "the tag first; put it in the last column",
}


def opening_lines(text: str) -> list[str]:
    """The first lines that are not blank, however much more of the file `text` holds."""
    *whole, cut_short = text[:OPENING_CHARACTERS].split("\n")
    return [line for line in whole or [cut_short] if line.strip()][:OPENING_LINES]


def describe(source: str, lines: list[str], task: str, form: str | None) -> Block:
    """An empty block with the settings for a file that opens with these lines."""
    width, tabbed = measure_rows(lines)
    rows = [split_row(line, tabbed) for line in lines]
    form = form or _detect_form(lines, rows, width, task)
    if form == "inline":
        tags = Counter(token[-1].upper() for row in rows for token in row)
    else:
        tags = Counter(row[-1].upper() for row in rows)
    # In BMES and BIES every B has its E, so a stray E does not change the scheme.
    two_tags = 2 * (tags["M"] + tags["E"] + tags["S"]) < tags["B"]
    return Block(source, 1, form, "", max(width, 2), tabbed, two_tags)


def missaved_columns(lines: list[str]) -> str | None:
    """What keeps these lines from being a column file, if they are plainly meant as one."""
    for pattern, cause in _MISSAVED_COLUMNS.items():
        if _most(map(re.compile(pattern).fullmatch, map(str.strip, lines))):
            return cause
    return None


def is_raw_text(lines: list[str]) -> bool:
    """Whether the "words" in these lines are on average as long as clauses."""
    words = " ".join(lines).split()
    cjk_words = list(filter(_CJK.search, words))
    length, cjk_length = sum(map(len, words)), sum(map(len, cjk_words))
    if 2 * cjk_length > length:
        return cjk_length >= _CJK_CLAUSE * len(cjk_words)
    return length >= _ANY_CLAUSE * len(words)


def _detect_form(lines: list[str], rows: list[list[str]], width: int, task: str) -> str:
    if _most(is_conllu_row(split_row(line, True)) for line in lines if line.lstrip()[0] != "#"):
        return "conllu"
    if _most(_is_tagged_row(row, width) for row in rows):
        return "columns"
    sentences = [line.split() for line in lines]
    if _most(all(map(_INLINE_TOKEN.fullmatch, tokens)) for tokens in sentences):
        return "inline"
    if _most(_most(map(_POS_TOKEN.search, tokens)) for tokens in sentences):
        return "pos"
    # A tagger cannot use bare words, so there an even table is columns whatever its tags are.
    if task == "tag" and width > 1 and len(rows) > 1 and _most(len(row) == width for row in rows):
        return "columns"
    return "words"


def _is_tagged_row(row: list[str], width: int) -> bool:
    token, tag = row[0], row[-1]
    if len(row) < 2:
        return False
    if len(token) == 1 and _CHARACTER_TAG.fullmatch(tag):
        return True
    # A short Latin word passes for a tag only after a token in another script.
    return len(row) == width and bool(
        _UPPER_CASE_TAG.fullmatch(tag) or (not token.isascii() and _SHORT_TAG.fullmatch(tag))
    )


def _most(votes: Iterable[object]) -> bool:
    return sum(1 if vote else -1 for vote in votes) > 0
