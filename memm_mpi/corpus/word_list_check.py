"""Any line parses as an entry, so other kinds of file are told from a word list by their looks."""

import re
from typing import NamedTuple

from memm_mpi.corpus.entries import parse_entry
from memm_mpi.errors import InputError

_SAMPLE_LINES = 200
_SAMPLE_WIDTH = 300
_HEADER_LINES = 5  # A title may stand above the header.
_COLUMN_NAME = re.compile(
    "(word|term|token|keyword|phrase|entry|name|text|surface|lemma|freq|count|weight|score|tag)s?"
    "|frequency|pos|nature|label|type|category|rank|id|index|i?df|pinyin"
    "|[单單]?[词詞][语語条條汇彙频頻性]?|关键词|名称|[频頻][率次数數]|次数|权重|类别|序号|拼音",
    re.IGNORECASE,
)
# Scripts that are written without spaces: Thai to Myanmar, Khmer, kana and Han.
_UNSPACED = "[\u0e00-\u109f\u1780-\u17ff\u3041-\u9fff]"


class _Kind(NamedTuple):
    name: str
    pattern: str
    least_lines: int = 1  # More, where one such line could well be a word.
    fraction: float = 0.5  # Of all lines, which those that fit must exceed.


# The first kind that fits enough lines is named. These patterns are sought in the whole line,
_BY_LINE = (
    _Kind("JSON", r"""^\s*([\[{]\s*["'{\[]|"[^"]*"\s*:|[\[\]{}],?\s*$)|^\s+".*",?$"""),
    _Kind("XML or HTML", r"^\s*<[?!/]?[A-Za-z].*>.*<|^\s*<[?!/]?[A-Za-z][^>]*=|^\s*<\?xml"),
    _Kind("XML or HTML", r"^\s*<[?!/]?[A-Za-z].*>", 3),
    _Kind("a CoNLL-U corpus", r"^\d[\d.-]*(\t[^\t]+){9}$|^# (sent_id|text) ="),
    _Kind("a corpus in columns", r"^\S\s+[BMESI]\s*$|\s([BMESIU]-\w+|O)\s*$", 2),
    _Kind("a corpus in columns", r"^\S\s+[bmes]\s*$", 4),
    _Kind("a corpus of tagged words", r"\S([/_#])[A-Za-z]+\s+\S+\1[A-Za-z]+(\s|$)"),
    _Kind("a segmented corpus", r"\t.*\t[，。！？](\t|$)", fraction=0.25),
    _Kind("a template file", r"%x\[-?\d+,\d+\]"),
    _Kind("a list of word/tag pairs", rf"{_UNSPACED}/[A-Za-z]+\s*$", 3),
    _Kind("a table that starts with a number, not the word", rf"^\s*\d+[\s,;]+{_UNSPACED}", 2),
    _Kind("a table whose first column is empty", rf"^[,;]+{_UNSPACED}"),
)
# and these in the word of an entry that has no frequency.
_BY_WORD = (
    _Kind("a segmented corpus", rf"{_UNSPACED}[\s|/]+\S+[\s|/]+\S"),
    _Kind("a segmented corpus", rf"{_UNSPACED}\s+({_UNSPACED}|[，。！？])", 2),
    _Kind("raw text", rf"\w{{3}}[。！？]|\w，\w+，\w|{_UNSPACED}.{{32}}|(\S+\s+){{7}}\S"),
    _Kind("raw text", rf"{_UNSPACED}.*。", 2, fraction=0.25),
    _Kind("raw text", rf"{_UNSPACED}.*[。！？]|{_UNSPACED}.*，.{{12}}", 2),
    _Kind("raw text", r"(\S+\s+){2}\S*[.!?]$(?<![A-Z]\.)(?<!Inc\.)(?<!Ltd\.)(?<!Co\.)", 2),
    _Kind("a table with several words to a line", rf"{_UNSPACED}[,;|、].*[,;|、]\S"),
    _Kind("a table with several words to a line", rf"{_UNSPACED}[,;|=:]\s*\S", 3),
)


def check_word_list(name: str, opening: str) -> None:
    """Refuse a file whose opening lines seem to be something else."""
    numbered = enumerate(re.split("[\r\n]", opening), 1)
    lines = [(number, line[:_SAMPLE_WIDTH]) for number, line in numbered if line.strip()]
    # Spread out, since a sorted list opens with its oddest words.
    sample = lines[:: len(lines) // _SAMPLE_LINES + 1]
    entries = filter(None, (parse_entry(line, number) for number, line in sample))
    words = [(entry.line, entry.word) for entry in entries if entry.frequency is None]
    for kinds, texts in (_BY_LINE, sample), (_BY_WORD, words):
        for kind in kinds:
            fitting = [number for number, text in texts if re.search(kind.pattern, text)]
            if len(fitting) >= kind.least_lines and len(fitting) > kind.fraction * len(sample):
                cause = f"this seems to be {kind.name}. A word list has one word to a line"
                raise InputError.at(name, fitting[0], f"{cause}, then perhaps a frequency and tag")
    for number, line in lines[: min(_HEADER_LINES, len(lines) - 1)]:
        if _is_header(line):
            cause = "this seems to be a table with a header. Remove it, and put the words first"
            raise InputError.at(name, number, cause)


def _is_header(line: str) -> bool:
    cells = re.split(r'[\s,;|，"]+', line)
    return sum(bool(_COLUMN_NAME.fullmatch(cell)) for cell in set(cells)) > 1
