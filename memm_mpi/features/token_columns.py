"""The columns of a sentence that is to be tagged: those of its file, and spellings of them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import groupby
from operator import itemgetter
from string import ascii_uppercase
from typing import Self

import numpy as np

from memm_mpi.arrays import U32, U32x2
from memm_mpi.corpus import Tagged
from memm_mpi.errors import InputError
from memm_mpi.features.archive import Archive
from memm_mpi.features.characters import CLASSES, class_table
from memm_mpi.features.columns import Deriver, StringColumns, TrainingText
from memm_mpi.features.folding import WIDTH_ONLY, Folding
from memm_mpi.features.lexicon import WordList
from memm_mpi.features.padding import PAD, token_mask
from memm_mpi.features.spelled import Spelled, Spelling
from memm_mpi.features.template_files import BIAS
from memm_mpi.features.traditional import traditional_folding

_LONGEST_PATTERN = 4
_NAME = re.compile(r"c(0|[1-9]\d{0,5})(?:\.(\w+))?")


def shape(token: str) -> str:
    """`McKay-2` is `AaAa-0`."""

    def kind(char: str) -> str:
        if char.isalpha():
            return "A" if char.isupper() else "a" if char.islower() else "x"
        return "0" if char.isdigit() else char

    return "".join(each for each, _ in groupby(token, kind))


def classes(token: str) -> str:
    """`1998年` is `digit+date`."""
    return _name_runs(token.translate(class_table().data))


@lru_cache(1 << 10)
def _name_runs(classes: str) -> str:
    return "+".join(CLASSES[ord(each)] for each, _ in groupby(classes))


def pattern(token: str) -> str:
    """Its length and its doubling: `高高兴兴` is `AACC`, and `中华人民共和国` is `ABCD+`."""
    letters = [ascii_uppercase[token.index(char)] for char in token[:_LONGEST_PATTERN]]
    return "".join(letters) + "+" * (len(token) > _LONGEST_PATTERN)


def is_spelling(name: str) -> bool:
    """Whether the column of this name depends on nothing but each token."""
    match = _NAME.fullmatch(name)
    return name == BIAS or bool(match and match[2] in (None, *SPELLINGS))


def _part(part: slice) -> Spelling:
    return lambda token: token[part]


#: What may follow a column's name, as in `c0.lower`.
SPELLINGS: dict[str, Spelling] = {
    "lower": str.lower,
    "shape": shape,
    "classes": classes,
    "pattern": pattern,
    **{f"prefix{n}": _part(slice(n)) for n in range(1, 10)},
    **{f"suffix{n}": _part(slice(-n, None)) for n in range(1, 10)},
}
_NEEDS_VERSION_2 = (".classes", ".pattern")


def _spelling(name: str) -> tuple[int, Spelling]:
    """The input column that `name` comes from, and how."""
    if name == BIAS:
        return 0, lambda _: "1"
    source, _, how = name[1:].partition(".")
    return int(source), SPELLINGS[how] if how else str


def _refuse_line_breaks(symbols: list[str]) -> None:
    if any("\n" in symbol for symbol in symbols):
        raise InputError("a token or tag may not hold a line break")


@dataclass(frozen=True)
class TokenColumns(StringColumns):
    width: int
    symbols: list[str] = field(default_factory=list)  # The strings that symbols number.
    folding: Folding | None = None  # Of the first column, before it is spelled.
    listed: WordList = field(default_factory=WordList)

    @classmethod
    def blank(cls, width: int) -> Self:
        return cls(width)

    def proper_name(self, name: str) -> str:
        match = _NAME.fullmatch(name)
        if not is_spelling(name):
            raise ValueError(
                f"tagging has no column {name!r}: use c0, c1 and so on, alone or with .lower,"
                " .shape, .classes, .pattern, .prefix1 to .prefix9 or .suffix1 to .suffix9"
            )
        if match and int(match[1]) >= self.width:
            last = self.width - 1
            raise ValueError(f"there is no column {match[1]}: the feature columns are 0 to {last}")
        return name

    def with_lexicon(self, words: WordList) -> Self:
        return replace(self, listed=words)

    @property
    def folds_traditional(self) -> bool:  # type: ignore[override]
        return bool(self.folding)

    def with_width_folded(self) -> Self:
        return replace(self, folding=self.folding or WIDTH_ONLY)

    def with_traditional_folded(self) -> Self:
        return replace(self, folding=traditional_folding())

    def fold(self, text: str) -> str:
        return text if self.folding is None else self.folding.word(text)

    def _reading(self, source: int) -> Spelling:
        """What becomes of an input column's token before it is spelled."""
        return str if self.folding is None or source else self.folding.word

    def learn(self, text: TrainingText, used: Sequence[str]) -> tuple[Self, Self]:
        spellings, mine = [*map(_spelling, used)], set[str]()
        types: dict[int, set[str]] = {source: set() for source, _ in spellings}
        for piece in text.shard:
            for source, tokens in types.items():
                tokens.update(piece.sentences.columns[source])  # type: ignore[union-attr]
        types = {source: set(map(self._reading(source), each)) for source, each in types.items()}
        for source, spell in spellings:
            mine.update(map(spell, types[source]))
        learned = replace(self, symbols=text.extend_symbols(self.symbols, mine))
        text.comm.from_root(lambda: _refuse_line_breaks(learned.symbols))
        return learned, learned

    def derived(self, used: Sequence[str]) -> list[str]:
        return list(used)

    def deriver(self, used: Sequence[str], radius: int) -> Deriver:
        blocks = self.spelled(used)
        return lambda piece: self._derive(piece.sentences, blocks, radius)  # type: ignore[arg-type]

    def spelled(self, used: Sequence[str]) -> list[Spelled]:
        """One for each run of columns that come from the same input column."""
        return [
            Spelled(source, self._reading(source), [spell for _, spell in run], self._numbers)
            for source, run in groupby(map(_spelling, used), itemgetter(0))
        ]

    def _derive(self, sentences: Tagged, blocks: Sequence[Spelled], radius: int) -> U32x2:
        tokens, is_token = self._tokens(sentences), token_mask(sentences.lengths, radius)
        spelled: list[U32] = []
        for block in blocks:
            symbols = np.frombuffer(block.symbols(tokens[block.source]), np.uint32)
            spelled.extend(symbols.reshape(-1, block.width).T)
        columns = np.full((len(spelled), len(is_token)), PAD, np.uint32)
        for column, symbols in zip(columns, spelled, strict=True):
            column[is_token] = symbols
        return columns

    def _tokens(self, sentences: Tagged) -> list[list[str]]:
        return sentences.columns or [[]] * self.width  # With no sentences, no columns.

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {symbol: number for number, symbol in enumerate(self.symbols)}

    def format_version(self, used: Sequence[str]) -> int:
        is_new = self.folding is not None or any(name.endswith(_NEEDS_VERSION_2) for name in used)
        return 2 if is_new else 1

    def save(self, archive: Archive) -> None:
        archive.write_strings("symbols", self.symbols)
        if self.folding is not None:
            self.folding.save(archive)

    @classmethod
    def load(cls, archive: Archive, width: int) -> Self:
        return cls(width, archive.read_strings("symbols"), Folding.load(archive))
