"""Lines of word/POS tokens, with the markup that People's Daily adds to them."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from statistics import median_low

from memm_mpi.corpus.block import Block, quote
from memm_mpi.corpus.formats.format import LINE_END, Format
from memm_mpi.corpus.opening import Opening, most
from memm_mpi.corpus.segmented import Segmented
from memm_mpi.corpus.tagged import Tagged
from memm_mpi.errors import InputError

SEPARATORS = "/_#"

# Vietnamese words hold underscores, so after Latin letters only capitals make a tag.
_TAG_AFTER = r".{0}[A-Z][A-Z0-9$+-]*$|[^A-Za-z\u00c0-\u036f\u1e00-\u1eff]{0}[A-Za-z][\w-]*$"
_TAGGED_TOKEN = {
    "/": re.compile(r"./[A-Za-z][^/|>]*$"),
    "_": re.compile(_TAG_AFTER.format("_")),
    "#": re.compile(_TAG_AFTER.format("#")),
}
_TAG_IN_ANY_SCRIPT = re.compile(r"./[^\W\d][^/|>]*$")
# Each token is a word, one separator and a tag of letters, so the line splits in one go.
_PLAIN_LINE = {
    mark: re.compile(rf"\s*(?:[^{mark}\s]+{mark}[A-Za-z]+(?:\s+|$))+") for mark in SEPARATORS
}
_FROM_FIRST_BRACKET = re.compile(r"\[.*")
_LINE_ID = re.compile(r"\s*[0-9]{8}-[0-9]{2}-[0-9]{3}-[0-9]{3}(/m)?(?!\S)")
_PINYIN = re.compile(r"(?<=[^\x00-\x7f])\{[a-zü][a-zü:0-5]*\}")
_TAG_BEFORE_BRACKET = re.compile(r"(?<=.)/[A-Za-z][^/\]]*(?=\])")
# "]/w" is the punctuation mark; any other tag names the compound that the bracket closes.
_LONE_CLOSER = re.compile(r"\]/?[a-vx-z][a-z]*")


def _find_separator(opening: Opening) -> str | None:
    for separator, tagged in _TAGGED_TOKEN.items():
        if most(most(map(tagged.search, tokens)) for tokens in opening.sentences):
            return separator
    # 湖/名詞 on its own could as well be two words with a slash between them.
    sentences = [tokens for tokens in opening.sentences if len(tokens) > 1]
    tagged_lines = sum(most(map(_TAG_IN_ANY_SCRIPT.search, tokens)) for tokens in sentences)
    return "/" if 2 * tagged_lines > len(opening.lines) else None


def _fits(opening: Opening) -> bool:
    return _find_separator(opening) is not None


def _settle(opening: Opening, block: Block) -> Block:
    separator = _find_separator(opening) or "/"
    # Any word may hold an underscore, so only slashes can add a second tag.
    tags = median_low(map(_count_tags, block.text.split())) if separator == "/" else 1
    return replace(block, separator=separator, width=1 + max(tags, 1))


def _count_tags(token: str) -> int:
    """How many of the parts after slashes could be tags. A compound's own tag is not counted."""
    _, *parts = token[1:].partition("]")[0].split("/")
    return sum(bool(part) and not part.isdigit() for part in parts)


def _sentences(block: Block) -> Iterator[list[str]]:
    """Each sentence's words, each followed by its tags."""
    is_plain = _PLAIN_LINE[block.separator].fullmatch
    for number, line in block.lines():
        if line_id := _LINE_ID.match(line):
            line = line[line_id.end() :]
        if "{" in line:
            line = _PINYIN.sub("", line)
        if ("[" in line or "]" in line) and _has_compounds(block):
            line = " ".join(_without_compounds(line.split(), block, number)[0])
        if block.width == 2 and is_plain(line):
            yield line.replace(block.separator, " ").split()
        else:
            yield _split_each(line.split(), block, number)


def _split_each(tokens: list[str], block: Block, line: int) -> list[str]:
    fields: list[str] = []
    for token in tokens:
        word, *tags = token.rsplit(block.separator, block.width - 1)
        has_tags = len(tags) == block.width - 1 and all(tags)
        # Taggers tag spaces too, which leaves a tag with no word before it.
        if has_tags and not word and tags[0][0].isalpha():
            continue
        # 1/3 is a fraction that lost its tag.
        if not has_tags or not word or (word.isdigit() and tags[0].isdigit()):
            expected = "word" + f"{block.separator}TAG" * (block.width - 1)
            raise block.error(line, f"{quote(token)} is not {expected}, as other tokens are")
        fields += word, *tags
    return fields


def _has_compounds(block: Block) -> bool:
    return block.separator == "/" and block.width == 2


def _find_open_bracket(block: Block) -> tuple[int, str] | None:
    if not _has_compounds(block):
        return None
    for match in _FROM_FIRST_BRACKET.finditer(block.text):
        if match[0].count("[") > match[0].count("]"):
            line = block.text[block.text.rfind("\n", 0, match.start()) + 1 : match.end()]
            with suppress(InputError):  # The parser reports it, in its turn.
                if unclosed := _without_compounds(line.split(), block, 0)[1]:
                    number = block.first_line + block.text.count("\n", 0, match.start())
                    cause = "has a [ that no ] closes; such brackets are kept in their words"
                    return number, f"{quote(unclosed[0])} {cause}"
    return None


def _without_compounds(tokens: list[str], block: Block, line: int) -> tuple[list[str], list[str]]:
    """Unwrap `[a/ns b/n]nt` and `[a/ns b/n]/nt`, nested or not, leaving literal brackets.

    Also returns the tokens that seem to open a compound which is never closed.
    """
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
    parts = [part[brackets:] for part, brackets in zip(parts, matched, strict=False)]
    unclosed = (parts[index] for index in dict.fromkeys(open_at))
    return parts, [part for part in unclosed if any(map(str.isalnum, part.rpartition("/")[0]))]


def _parse_segmented(block: Block) -> Segmented:
    lines = (" ".join(fields[:: block.width]) for fields in _sentences(block))
    return Segmented.from_text("\n".join(lines))


def _parse_tagged(block: Block) -> Tagged:
    return Tagged.from_flat_sentences(_sentences(block), block.width)


FORMAT = Format(
    "pos", _fits, LINE_END, _settle, _parse_segmented, _parse_tagged, _find_open_bracket
)
