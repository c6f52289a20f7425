"""Lines of word/POS tokens, with the markup that People's Daily adds to them."""

import re
from collections.abc import Iterator

from memm_mpi.corpus.block import Block, quote

_LINE_ID = re.compile(r"\s*[0-9]{8}-[0-9]{2}-[0-9]{3}-[0-9]{3}(/m)?(?!\S)")
_PINYIN = re.compile(r"(?<=[^\x00-\x7f])\{[a-zü][a-zü:0-5]*\}")
_TAG_BEFORE_BRACKET = re.compile(r"(?<=.)/[A-Za-z][^/\]]*(?=\])")
# "]/w" is the punctuation mark; any other tag names the compound that the bracket closes.
_LONE_CLOSER = re.compile(r"\]/?[a-vx-z][a-z]*")


def parse_pos(block: Block) -> Iterator[tuple[list[str], list[str]]]:
    """Each sentence's words and their tags."""
    for number, line in block.lines():
        if line_id := _LINE_ID.match(line):
            line = line[line_id.end() :]
        tokens = (_PINYIN.sub("", line) if "{" in line else line).split()
        if "[" in line or "]" in line:
            tokens = _without_compounds(tokens, block, number)
        words, tags = [], []
        for token in tokens:
            word, _, tag = token.rpartition("/")
            # 1/3 is a fraction that lost its tag.
            if not word or not tag or (tag.isdigit() and word.isdigit()):
                raise block.error(number, f"{quote(token)} is not word/TAG, as other tokens are")
            words.append(word)
            tags.append(tag)
        if words:
            yield words, tags


def _without_compounds(tokens: list[str], block: Block, line: int) -> list[str]:
    """Unwrap `[a/ns b/n]nt` and `[a/ns b/n]/nt`, nested or not, leaving literal brackets."""
    parts: list[str] = []
    open_at: list[int] = []
    matched = [0] * len(tokens)
    for token in tokens:
        if open_at and _LONE_CLOSER.fullmatch(token):
            matched[open_at.pop()] += 1
            continue
        tag = _TAG_BEFORE_BRACKET.search(token)
        part = token[: tag.end()] if tag else token
        word = part.rpartition("/")[0]
        # A word keeps its last character, and any bracket that it closes itself, as in [12]/m.
        openers = len(word[:-1]) - len(word[:-1].lstrip("[")) - word.lstrip("[")[1:].count("]")
        open_at += [len(parts)] * openers
        parts.append(part)
        for _ in range(token.count("]", len(part))):
            if not open_at:
                raise block.error(line, f"{quote(token)} closes a compound that no [ opened")
            matched[open_at.pop()] += 1
    for index in set(open_at):
        if any(map(str.isalnum, parts[index].rpartition("/")[0])):
            raise block.error(line, f"{quote(parts[index])} opens a compound that no ] closes")
    return [part[brackets:] for part, brackets in zip(parts, matched, strict=False)]
