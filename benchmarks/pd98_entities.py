"""Entities made by rule from the parts of speech of pd98, as rows of a character and its tag."""

import re
from collections.abc import Iterable, Iterator

Sentence = list[tuple[str, str]]

# The rules read a letter for each word: its part of speech, or what it is the head of.
_LETTERS = {"nr": "R", "ns": "S", "nt": "T", "nz": "z", "j": "z", "n": "n", "vn": "n", "b": "n"}
_BODY = re.compile(
    r".*(公司|集团|大学|学院|银行|委员会|协会|政府|中心|研究所|[^全大格干内外]局|.部|.厂|.院|.委)"
)
_POST = re.compile(
    r".*(主席|总理|总统|书记|经理|主任|委员|教授|工程师|记者|[部局省市县厂院校会事]长)"
)

_NAMES = re.compile("(?P<PER>RR?)|(?P<LOC>S)|(?P<ORG>T)")
_COMPOUNDS = re.compile(
    "(?P<ORG>[STz][STznb]{0,6}b|T)|(?P<TITLE>[nb]{0,3}p)|(?P<PER>RR?)|(?P<LOC>S)"
)


def names(lines: Iterable[str]) -> Iterator[Sentence]:
    return (rows for line in lines for rows in _sentences(line, _NAMES))


def compounds(lines: Iterable[str]) -> Iterator[Sentence]:
    """Long entities such as 北京市人民政府 and 副总经理, in the sentences that are rich in them."""
    every = (rows for line in lines for rows in _sentences(line, _COMPOUNDS))
    return (rows for rows in every if 4 * sum(tag != "O" for _, tag in rows) >= len(rows))


def _sentences(line: str, rules: re.Pattern[str]) -> Iterator[Sentence]:
    """A line of word/POS, cut after each full stop."""
    for sentence in re.split(r"(?<=。/w)", line):
        if pairs := [token.rsplit("/", 1) for token in sentence.split()]:
            yield _rows([word for word, _ in pairs], [_letter(*pair) for pair in pairs], rules)


def _letter(word: str, part_of_speech: str) -> str:
    letter = _LETTERS.get(part_of_speech, ".")
    if letter in "nz":
        return "p" if _POST.fullmatch(word) else "b" if _BODY.fullmatch(word) else letter
    return letter


def _rows(words: list[str], letters: list[str], rules: re.Pattern[str]) -> Sentence:
    text = "".join(words)
    tags = ["O"] * len(text)
    for match in rules.finditer("".join(letters)):
        start, end = (len("".join(words[:edge])) for edge in match.span())
        roles = "S" if end - start == 1 else "B" + "M" * (end - start - 2) + "E"
        tags[start:end] = [f"{role}-{match.lastgroup}" for role in roles]
    return list(zip(text, tags, strict=True))
