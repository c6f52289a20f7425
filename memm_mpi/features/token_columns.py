"""The columns of a sentence that is to be tagged: those of its file, and spellings of them."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Self

import numpy as np

from memm_mpi.arrays import U32x2
from memm_mpi.corpus import Tagged
from memm_mpi.errors import InputError
from memm_mpi.features.characters import CLASSES, class_table
from memm_mpi.features.columns import Archive, Columns, Deriver, TrainingText
from memm_mpi.features.folding import WIDTH_ONLY, Folding
from memm_mpi.features.lexicon import WordList
from memm_mpi.features.padding import PAD, token_mask
from memm_mpi.features.template_files import BIAS
from memm_mpi.features.traditional import traditional_folding

UNSEEN = PAD - 1
_LONGEST_PATTERN = 4
_NAME = re.compile(r"c(0|[1-9]\d{0,5})(?:\.(\w+))?")

Spelling = Callable[[str], str]


def shape(token: str) -> str:
    """`McKay-2` is `AaAa-0`."""

    def kind(char: str) -> str:
        if char.isalpha():
            return "A" if char.isupper() else "a" if char.islower() else "x"
        return "0" if char.isdigit() else char

    return "".join(each for each, _ in groupby(token, kind))


def classes(token: str) -> str:
    """`1998年` is `digit+date`."""
    table = class_table().data
    return "+".join(CLASSES[each] for each, _ in groupby(table[ord(char)] for char in token))


def pattern(token: str) -> str:
    """Its length and its doubling: `高高兴兴` is `AACC`, and `中华人民共和国` is `ABCD+`."""
    letters = (chr(ord("A") + token.index(char)) for char in token[:_LONGEST_PATTERN])
    return "".join(letters) + "+" * (len(token) > _LONGEST_PATTERN)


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


@dataclass(frozen=True)
class TokenColumns(Columns):
    width: int
    symbols: list[str] = field(default_factory=list)  # The strings that symbols number.
    folding: Folding | None = None  # Of the first column, before it is spelled.
    listed: WordList = field(default_factory=WordList)

    @classmethod
    def blank(cls, width: int) -> Self:
        return cls(width)

    def proper_name(self, name: str) -> str:
        match = _NAME.fullmatch(name)
        if name != BIAS and not (match and match[2] in (None, *SPELLINGS)):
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

    def _spelling(self, name: str) -> tuple[int, Spelling]:
        """The input column that `name` comes from, and how."""
        if name == BIAS:
            return 0, lambda _: "1"
        source, _, how = name[1:].partition(".")
        spell: Spelling = SPELLINGS[how] if how else str
        if self.folding is None or int(source):
            return int(source), spell
        fold = self.folding.word
        return 0, lambda token: spell(fold(token))

    def learn(self, text: TrainingText, used: Sequence[str]) -> tuple[Self, Self]:
        """New symbols go after the old, on whose numbers an `init` model relies."""
        spellings, mine = [*map(self._spelling, used)], set[str]()
        types: dict[int, set[str]] = {source: set() for source, _ in spellings}
        for piece in text.shard:
            for source, tokens in types.items():
                tokens.update(piece.sentences.columns[source])  # type: ignore[union-attr]
        for source, spell in spellings:
            mine.update(map(spell, types[source]))
        by_rank = text.comm.gather(mine)

        def merge() -> list[str]:
            new = set().union(*by_rank).difference(self.symbols)
            if any("\n" in symbol for symbol in new):
                raise InputError("a token or tag may not hold a line break")
            return self.symbols + sorted(new)

        learned = replace(self, symbols=text.comm.from_root(merge))
        return learned, learned

    def derived(self, used: Sequence[str]) -> list[str]:
        return list(used)

    def deriver(self, used: Sequence[str], radius: int) -> Deriver:
        return lambda piece: self._derive(piece.sentences, used, radius)  # type: ignore[arg-type]

    def _derive(self, sentences: Tagged, used: Sequence[str], radius: int) -> U32x2:
        tokens, is_token = self._tokens(sentences), token_mask(sentences.lengths, radius)
        columns = np.full((len(used), len(is_token)), PAD, np.uint32)
        # Spell each distinct token once.
        types, type_at = {}, {}
        for source in {self._spelling(name)[0] for name in used}:
            types[source] = {token: n for n, token in enumerate(dict.fromkeys(tokens[source]))}
            type_at[source] = np.fromiter(map(types[source].__getitem__, tokens[source]), np.int64)
        for column, (source, spell) in zip(columns, map(self._spelling, used), strict=True):
            spelled = [self._numbers.get(spell(token), UNSEEN) for token in types[source]]
            column[is_token] = np.array(spelled, np.uint32)[type_at[source]]
        return columns

    def _tokens(self, sentences: Tagged) -> list[list[str]]:
        return sentences.columns or [[]] * self.width  # With no sentences, no columns.

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {symbol: number for number, symbol in enumerate(self.symbols)}

    @property
    def symbol_count(self) -> int:
        return len(self.symbols)

    def symbol_text(self, column: str, symbol: int) -> str:
        return self.symbols[symbol]

    def format_version(self, used: Sequence[str]) -> int:
        is_new = self.folding is not None or any(name.endswith(_NEEDS_VERSION_2) for name in used)
        return 2 if is_new else 1

    def save(self, archive: Archive) -> None:
        archive.write_strings("symbols", self.symbols)
        if self.folding is not None:
            archive.write_strings("folding", [self.folding.sources, self.folding.targets])

    @classmethod
    def load(cls, archive: Archive, width: int) -> Self:
        folding = None
        if "folding" in archive:
            folding = Folding.from_saved(*archive.read_strings("folding"))
        return cls(width, archive.read_strings("symbols"), folding)
