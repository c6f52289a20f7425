"""Columns that say what a list of words knows of each character."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import ClassVar, NamedTuple, Self

import numpy as np

from memm_mpi.arrays import F64, U32, I64x2, U32x2
from memm_mpi.corpus import BMES
from memm_mpi.features.archive import Archive
from memm_mpi.features.folding import Folding
from memm_mpi.features.lexicon import FACTS, Lexicon, WordList, compile_lexicon, mark_words
from memm_mpi.features.text.folds import DROPPED
from memm_mpi.features.text.provider import CHAR, UNUSED, Provider
from memm_mpi.kernels import inline

_OF_LONGEST_WORDS = "begin", "inside", "end"


class _State(NamedTuple):
    first_row: int
    lexicon: Lexicon


@inline
def _derive(state: _State, fold: int, codes: U32, columns: U32x2, at: int, scratch: F64) -> None:
    if state.first_row == UNUSED or fold == DROPPED:
        return
    chars, facts = columns[CHAR, at : at + len(codes)], columns[state.first_row :]
    mark_words(state.lexicon, min(fold, len(state.lexicon.costs) - 1), chars, facts, at, scratch)


@dataclass(frozen=True)
class WordColumns(Provider):
    """A subclass gives the list's name, which goes before each fact, as in `known.tag`."""

    words: WordList = field(default_factory=WordList)
    counts_by_fold: I64x2 | None = None  # Without them, every fold sees the list as it is.

    list_name: ClassVar[str]
    State, derive = _State, _derive
    uses_folds, format_version = True, 1

    def __init_subclass__(cls) -> None:
        cls.names = tuple(f"{cls.list_name}.{fact}" for fact in FACTS)

    def state(self, first_row: int, used: Collection[str], folding: Folding) -> _State:
        if first_row == UNUSED:
            return _State(UNUSED, compile_lexicon([], np.zeros((0, 1), np.int64)))
        counts = self.words.counts[:, None] if self.counts_by_fold is None else self.counts_by_fold
        wants_longest = any(f"{self.list_name}.{fact}" in used for fact in _OF_LONGEST_WORDS)
        return _State(first_row, compile_lexicon(self.words.words, counts, wants_longest, folding))

    def symbol_text(self, column: str, symbol: int) -> str:
        return BMES[symbol] if column.endswith(".tag") and symbol < len(BMES) else str(symbol)

    def save(self, archive: Archive) -> None:
        archive.write_strings(f"{self.list_name}_words", self.words.words)
        archive.write(f"{self.list_name}_counts", self.words.counts)

    @classmethod
    def load(cls, archive: Archive) -> Self:
        words = archive.read_strings(f"{cls.list_name}_words")
        counts = archive.read(f"{cls.list_name}_counts", np.int64, len(words))
        if np.any(counts < 0):
            raise ValueError(f"{cls.list_name}_counts has a negative count")
        return cls(WordList(words, counts))
