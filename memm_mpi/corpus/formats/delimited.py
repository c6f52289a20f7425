"""Words with bars or slashes between them, as in Thai corpora and jieba's examples."""

import re
from dataclasses import replace

from memm_mpi.corpus.block import Block
from memm_mpi.corpus.formats.format import LINE_END, Format
from memm_mpi.corpus.lookalikes import require_words
from memm_mpi.corpus.opening import Opening, most
from memm_mpi.corpus.segmented import Segmented

# The BEST corpus wraps names, abbreviations and verse in these.
_BEST_MARKUP = re.compile("</?(NE|AB|POEM)>", re.IGNORECASE)
# Group 1 is a delimiter between two others, which is a word.
_DELIMITERS = {
    "|": re.compile(r"\|(\|(?=\|))?"),
    "/": re.compile(r"/(/(?=/))?"),
    "/ ": re.compile(r"/(?: (/)(?= /\s)|(?!\S))"),
}


def _fits(opening: Opening) -> bool:
    lines = [_BEST_MARKUP.sub("", line).strip() for line in opening.lines]
    text = "\n".join(lines)
    mark = _find_delimiter(text)[0]
    # Spaces that part two words on their own are the sign of another format.
    spaces = re.findall(rf"(?<=[^\s{mark}])[^\S\n]+(?=[^\s{mark}])", text)
    return most(mark in line for line in lines) and text.count(mark) > max(1, 2 * len(spaces))


def _find_delimiter(text: str) -> str:
    if text.count("|") >= text.count("/"):
        return "|"
    return "/ " if 2 * text.count("/ ") > text.count("/") - text.count("/\n") else "/"


def _settle(opening: Opening, block: Block) -> Block:
    block = replace(block, separator=_find_delimiter(_BEST_MARKUP.sub("", block.text)))
    require_words(opening, list(_parse(block).sentences()))
    return block


def _parse(block: Block) -> Segmented:
    text = _BEST_MARKUP.sub("", block.text)
    return Segmented.from_text(_DELIMITERS[block.separator].sub(r" \1 ", text))


FORMAT = Format("delimited", _fits, LINE_END, _settle, _parse)
