"""Files that are no corpus of ours, but would parse as one, since any text parses as words."""

import re
import string
from collections import Counter
from typing import NamedTuple

from memm_mpi.corpus.opening import Opening, most, warn

# Mean word lengths that only clauses reach. Real Chinese and Japanese corpora are near 1.7,
# and alphabetic ones near 5.
_CJK_CLAUSE, _ANY_CLAUSE = 5, 12
_CJK = re.compile("[\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff]")

# Sentence punctuation is left out: words that hold it are raw text.
_MARKUP = frozenset(string.punctuation + "／｜＿") - frozenset(",.?!'")
_LATIN = "A-Za-z\u00c0-\u024f\u1e00-\u1eff"
_COMPOUND_JOINT = re.compile(f"(?<=[{_LATIN}])[-_](?=[{_LATIN}])")
# So many words or lines cannot nearly all be alike by chance.
_MANY, _NEARLY_ALL = 40, 0.85
_FEW, _SAMPLE = 5, 2000
_OVERRIDE = "or give --format words if these are the words"
_TAG_FIRST = "a column file with the tag first; put it in the last column"
_AS_CRFSUITE = "--format crfsuite if the rest are ready-made attributes"
_ATTRIBUTE = re.compile(".[=:].")


class _Lookalike(NamedTuple):
    line: str  # A pattern for a whole line.
    what: str
    fraction: float = 0.5  # Of the opening lines, which must be exceeded.
    override: str = "--format"


_LOOKALIKES = (
    _Lookalike(
        r"""[\[{]+ ?(["'])[^"']*\1[:,\]].*|"[^"]*":[ "\[{0-9].*|[\[\]{}],?|"[^"]*",""",
        "JSON; export it as columns or words",
    ),
    _Lookalike(r"<[?!/]?[A-Za-z][^<>]*>(.*>)?", "XML or SGML; take the markup out", fraction=0.2),
    _Lookalike(
        r"[^\t]+\t[^\t,]+(,[^,\t]*){3,}|EOS",
        "MeCab's output; write words with mecab -Owakati",
    ),
    _Lookalike("EOS", "MeCab's or ChaSen's output; end sentences with blank lines", fraction=0.01),
    _Lookalike(r"(\( ?)+[A-Z][^\s()]* .*\)", "bracketed parse trees; write out their leaves"),
    _Lookalike(r"T[0-9]+\t\S+ [0-9]+ [0-9]+\t.*", "brat's annotations; export them as columns"),
    _Lookalike(
        r'\S+[,;]"?([BMIESObmies?]|[BMIES]-\w+)"?',
        "a column file with commas or semicolons between columns; use tabs",
    ),
    _Lookalike(
        r'"[^\t]+"(\t"[^\t]+")+',
        "a column file with quotes around every field; save it without them",
    ),
    _Lookalike(r"[BMIESO?]\s+[^\x00-\x7f]|[BMIES]-[A-Z]+\s.+", _TAG_FIRST, override=_AS_CRFSUITE),
    _Lookalike(r"[BI]-[A-Z]+\s.+", _TAG_FIRST, fraction=0.05, override=_AS_CRFSUITE),
)


def refuse_other_formats(opening: Opening) -> None:
    lines = [line.strip() for line in opening.lines]
    for pattern, what, fraction, override in _LOOKALIKES:
        if most(map(re.compile(pattern).fullmatch, lines), fraction):
            raise opening.refusal(f"{what}, or give {override}")


def warn_of_attributes(opening: Opening) -> None:
    """With labels that mark no chunks, a file of CRFsuite's may pass for words or columns."""

    def has_attributes(line: str) -> bool:
        fields = [bool(_ATTRIBUTE.search(field)) for field in line.strip().split("\t")]
        return not fields[0] and fields[-1] and most(fields[1:])

    if most(map(has_attributes, opening.lines)):
        cause = "if this is a label and then ready-made attributes, give --format crfsuite"
        warn(opening.source, min(opening.numbered), cause)


def require_words(opening: Opening, sentences: list[list[str]]) -> None:
    """Refuse a guessed format if the words that it gives are not like words."""
    if not opening.guessed:
        return
    words = [word for sentence in sentences for word in sentence]
    if _is_table(sentences):
        raise opening.refusal(
            "a table, with a tag or a number last in each line; "
            f"for tags other than B, M, E and S use --task tag, {_OVERRIDE}"
        )
    if len(sentences) == len("".join(words)) >= _FEW:
        raise opening.refusal(
            f"a column file without tags, one character a line; add them, {_OVERRIDE}"
        )
    if mark := _common_markup(words):
        raise opening.refusal(
            f"annotated text, as most of its words hold {mark!r}; "
            f"write word/TAG or bare words, {_OVERRIDE}"
        )
    if not opening.allow_raw_text and _are_clauses(words):
        raise opening.refusal(
            "raw, unsegmented text, as its words are as long as clauses; "
            "put spaces between the words, or give --format words if they are there"
        )


def _is_table(sentences: list[list[str]]) -> bool:
    rows = set(map(tuple, sentences))
    width = max(Counter(map(len, sentences)).most_common(1), default=(0, 0))[0]
    if width < 2 or len(rows) < 3 or not most((len(row) == width for row in rows), _NEARLY_ALL):
        return False
    if most(row[-1].isascii() and row[-1][0].isalnum() and not row[0].isascii() for row in rows):
        return True
    tags = {row[-1] for row in rows}
    return width == 2 and len(rows) >= max(_MANY, 3 * len(tags))


def _common_markup(words: list[str]) -> str | None:
    """The punctuation mark that most words hold beside their letters, if there is one."""
    words = [word for word in words[:_SAMPLE] if any(map(str.isalpha, word))]
    # Vietnamese joins syllables with underscores, but never in nearly every word.
    if len(words) < _MANY or not most(map(_COMPOUND_JOINT.search, words), _NEARLY_ALL):
        words = [_COMPOUND_JOINT.sub("", word) for word in words]
    marks = Counter(mark for word in words for mark in sorted(_MARKUP.intersection(word)))
    for mark, count in marks.most_common(1):
        if count > max(2, len(words) / 2):
            return mark
    return None


def _are_clauses(words: list[str]) -> bool:
    cjk_words = list(filter(_CJK.search, words))
    length, cjk_length = sum(map(len, words)), sum(map(len, cjk_words))
    if 2 * cjk_length > length:
        return cjk_length >= _CJK_CLAUSE * len(cjk_words)
    return length >= _ANY_CLAUSE * len(words)
