"""The one column of ready-made attributes. It has a symbol for each term."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat
from typing import NoReturn, Self

import numpy as np

from memm_mpi.arrays import U32x2, bounds_of
from memm_mpi.corpus import Attributed
from memm_mpi.corpus.shard import Piece
from memm_mpi.errors import InputError
from memm_mpi.features.archive import Archive
from memm_mpi.features.bags import Bags
from memm_mpi.features.columns import Deriver, StringColumns, TrainingText
from memm_mpi.features.lexicon import WordList
from memm_mpi.features.padding import token_mask
from memm_mpi.features.spelled import UNSEEN

COLUMN = "attribute"
_ESCAPE = re.compile(r"\\(.)")


@dataclass(frozen=True)
class AttributeColumns(StringColumns):
    symbols: list[str] = field(default_factory=list)  # The attributes' names.

    width = 1
    has_bags = True

    @classmethod
    def blank(cls, width: int) -> Self:
        return cls()

    def proper_name(self, name: str) -> str:
        if name != COLUMN:
            raise ValueError(f"ready-made attributes have no column {name!r}")
        return name

    def with_lexicon(self, words: WordList) -> Self:
        _refuse("--lexicon")

    def with_width_folded(self) -> Self:
        _refuse("folding")

    def with_traditional_folded(self) -> Self:
        _refuse("--fold-traditional")

    def learn(self, text: TrainingText, used: Sequence[str]) -> tuple[Self, Self]:
        mine: set[str] = set()
        for piece in text.shard:
            mine.update(_attributed(piece).names)
        learned = replace(self, symbols=text.extend_symbols(self.symbols, mine))
        return learned, learned

    def derived(self, used: Sequence[str]) -> list[str]:
        return [COLUMN]

    def deriver(self, used: Sequence[str], radius: int) -> Deriver:
        numbers = {name: number for number, name in enumerate(self.symbols)}

        def derive(piece: Piece) -> U32x2:
            names = _attributed(piece).names
            return np.fromiter(map(numbers.get, names, repeat(UNSEEN)), np.uint32)[None]

        return derive

    def bags(self, piece: Piece, radius: int) -> Bags:
        sentences = _attributed(piece)
        is_token = token_mask(sentences.lengths, radius)
        sizes = np.zeros(len(is_token), np.int64)
        sizes[is_token] = sentences.sizes
        return Bags(bounds_of(sizes), sentences.entries, sentences.amounts)

    def format_version(self, used: Sequence[str]) -> int:
        return 2

    def save(self, archive: Archive) -> None:
        """A name may hold a line break, which would end it in the file."""
        escaped = [name.replace("\\", r"\\").replace("\n", r"\n") for name in self.symbols]
        archive.write_strings("symbols", escaped)

    @classmethod
    def load(cls, archive: Archive, width: int) -> Self:
        lines = archive.read_strings("symbols")
        return cls([_ESCAPE.sub(_unescaped, line) if "\\" in line else line for line in lines])


def _unescaped(escape: re.Match[str]) -> str:
    return "\n" if escape[1] == "n" else escape[1]


def _attributed(piece: Piece) -> Attributed:
    assert isinstance(piece.sentences, Attributed)
    return piece.sentences


def _refuse(what: str) -> NoReturn:
    raise InputError(f"{what} is not for ready-made attributes, which are used as they are")
