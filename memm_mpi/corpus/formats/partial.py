"""KyTea's partial annotation: a mark between each two characters, as in `湖-水|很 清?澈`."""

import re
from collections.abc import Iterator

import numpy as np

from memm_mpi.arrays import to_codes
from memm_mpi.corpus.block import Block, quote
from memm_mpi.corpus.character_tags import without_spaces
from memm_mpi.corpus.formats import columns
from memm_mpi.corpus.formats.format import LINE_END, Format
from memm_mpi.corpus.opening import Opening, most
from memm_mpi.corpus.segmented import Segmented

# Each mark, and the full-width form that an input method types for it.
_CUTS, _JOINS, _QUERIES, _SPACES = "|｜", "-－", "?？", " \u3000"
_WRITTEN = re.escape(_CUTS + _JOINS + _QUERIES)
_MARK = f"[{_WRITTEN}{_SPACES}]"

# A word's tags run from a slash to the word's end.
_TAGS = rf"/(?:\\.|[^{_CUTS}?\s\\])*+(?=[{_CUTS}]|\s*$)"
_CHARACTER = rf"(?:\\|(?![-|? \t\\]))(.)(?:{_TAGS})?"
_SENTENCE = re.compile(f"{_CHARACTER}(?:{_MARK}{_CHARACTER})*")
_CHARACTER_AND_MARK = re.compile(f"{_CHARACTER}(.?)")
# KyTea parts a word's tags with &. A byte-order mark would be dropped from a line's start.
_NEEDS_ESCAPE = frozenset("|-?/&\\\ufeff")

# For telling the form. A wide character is one outside ASCII.
_MARKED_GAP = re.compile(rf"(?<=\S)[{_WRITTEN}](?=\S)")
_MARKED_WIDE_GAP = re.compile(rf"(?<=[^\s!-~])[{_WRITTEN}]\S|(?<=\S)[{_WRITTEN}][^\s!-~]")
_WIDE_JOIN = re.compile(r"(?<=[^\s!-~])-(?=[^\s!-~])")
_BARE_GAP = re.compile(rf"[^\s{_WRITTEN}](?=[^\s{_WRITTEN}])")
_SLIPS = 0.05  # Of the characters. In real words, over a third are followed by no mark or space.


def partial_line(characters: str, marks: str) -> str:
    """A sentence without a line end. `marks` has `|`, `-`, `?` or a space for each inner gap.

    Whitespace is left out and leaves a boundary, as it does in every corpus.
    """
    if len(marks) != max(len(characters) - 1, 0) or marks.strip("|-? "):
        raise ValueError("expected one of '|', '-', '?' and ' ' between each two characters")
    parts, after_space = [], False
    for mark, character in zip(" " + marks, characters, strict=False):
        if not character.isspace():
            parts += ["|" if after_space else mark, "\\" * (character in _NEEDS_ESCAPE) + character]
        after_space = character.isspace()
    return "".join(parts[1:])


def _fits(opening: Opening) -> bool:
    """Lenient, so that a file with slips in it is refused for them, and not read as words."""
    lines = [_plain(line.strip()) for line in opening.lines]
    if most("\t" in line for line in lines):
        return False
    text = "\n".join(lines)
    mostly_marked = most(map(_MARKED_WIDE_GAP.search, lines))
    if columns.FORMAT.fits(opening) and not mostly_marked:  # `湖 B-n` is in both forms.
        return False
    bare_gaps = len(_BARE_GAP.findall(text))
    characters = len(text) / 2
    is_spaced_out = bare_gaps <= max(_SLIPS * characters, len(_WIDE_JOIN.findall(text)))
    if opening.partial:
        return is_spaced_out or mostly_marked
    return is_spaced_out and bool(_MARKED_GAP.search(text))


def _plain(line: str) -> str:
    """With a plain character for each escaped one, and no tags at the ends of words."""
    line = re.sub(r"\\.", "字", line)
    if "|" not in line:  # Then slashes are likelier to part words.
        return line
    words = (word.partition("/") for word in line.split("|"))
    return "|".join(text + slash + tags if " " in tags else text for text, slash, tags in words)


def _parse(block: Block) -> Segmented:
    # Each sentence opens with a line end, so that a mark stands before every character.
    codes = to_codes("".join(f"\n{sentence}" for sentence in _sentences(block)))
    marks, characters = codes[::2], codes[1::2]
    opens = marks == ord("\n")
    starts = opens | np.isin(marks, to_codes(_CUTS))
    unknown = np.isin(marks, to_codes(_QUERIES + _SPACES))
    return without_spaces(characters, starts, opens, unknown)


def _sentences(block: Block) -> Iterator[str]:
    """Characters and marks by turns, without escapes or tags."""
    for number, line in block.lines():
        if not line.strip():
            continue
        start = len(line) - len(line.lstrip(" \t"))
        match = _SENTENCE.match(line, start)
        if not match:
            raise block.error(number, _fault(line, start, wants_character=True))
        if line[match.end() :].strip() not in ("", *_CUTS):
            raise block.error(number, _fault(line, match.end(), wants_character=False))
        sentence = match[0]
        if "\\" in sentence or "/" in sentence:
            sentence = _CHARACTER_AND_MARK.sub(r"\1\2", sentence)
        if sentence[1::2].strip(_CUTS + _JOINS):
            block.admit_unknown(number)
        yield sentence


def _fault(line: str, at: int, wants_character: bool) -> str:
    if not wants_character and re.match(_MARK, line[at]):
        at, wants_character = at + 1, True
    place = f"at column {at + 1}, in {quote(line[max(at - 6, 0) : at + 6])}"
    if not line[at:].strip():
        return f"a mark ends the line {place}; if it is text, put a mark and \\ before it"
    if wants_character:
        return (
            f"{line[at]!r} where a character should be, {place};"
            " a gap has one mark, and in the text | - ? and \\ need a \\ before them"
        )
    if line[at] == "/":
        return f"a tag that | does not follow, {place}"
    return f"no mark between two characters {place}; put |, -, ? or a space there"


FORMAT = Format("partial", _fits, LINE_END, lambda opening, block: block, _parse)
