"""Everything, apart from weights, that decides what features a sentence has."""

from dataclasses import dataclass, field
from functools import cached_property, partial

from memm_mpi.arrays import I64, Array, U32x2
from memm_mpi.corpus import BMES
from memm_mpi.features import text_columns, token_columns
from memm_mpi.features.characters import class_table
from memm_mpi.features.lexicon import FACTS, Lexicon, WordList, compile_lexicon
from memm_mpi.features.padding import PAD
from memm_mpi.features.template_files import ColumnNamer
from memm_mpi.features.templates import Plan, Table, TemplateSet
from memm_mpi.features.text_columns import KNOWN, LISTED, Knowledge


@dataclass(frozen=True)
class Schema:
    task: str
    templates: TemplateSet
    tags: tuple[str, ...] = BMES
    # For segmentation: the words of the training corpus, and of outside lists.
    known: WordList = field(default_factory=WordList)
    listed: WordList = field(default_factory=WordList)
    # For tagging: how many feature columns the input has, and the strings that symbols number.
    width: int = 1
    symbols: list[str] = field(default_factory=list)

    @cached_property
    def plan(self) -> Plan:
        columns = text_columns.COLUMNS if self.task == "segment" else self.templates.columns
        return self.templates.plan(columns)

    @cached_property
    def symbol_numbers(self) -> dict[str, int]:
        return {symbol: number for number, symbol in enumerate(self.symbols)}

    def knowledge(self, known_by_fold: Array | None = None) -> Knowledge:
        """What `text_columns` needs. Training gives each fold its own counts of the known words."""
        known = self._lexicon(KNOWN, self.known, known_by_fold)
        listed = self._lexicon(LISTED, self.listed, None)
        count = text_columns.column_count(self.templates.columns)
        return Knowledge(count, class_table(), known, listed)

    def _lexicon(self, prefix: str, words: WordList, by_fold: Array | None) -> Lexicon:
        used = {name.removeprefix(prefix) for name in self.templates.columns if prefix in name}
        if not used:
            words, by_fold = WordList(), None
        counts = words.counts[:, None] if by_fold is None else by_fold
        return compile_lexicon(words.words, counts, not used.isdisjoint(FACTS[:3]))

    def token_columns(self, tokens: list[list[str]], lengths: I64) -> U32x2:
        names, numbers = self.templates.columns, self.symbol_numbers
        return token_columns.derive_columns(tokens, lengths, names, numbers, self.plan.radius)

    def value_text(self, table: Table, value: list[int]) -> str:
        """A row's value as a person would write it."""
        columns = [atom.column for atom in table.shape]
        parts = map(self._symbol_text, columns, value)
        return ("" if set(columns) == {"char"} else "|").join(parts)

    def _symbol_text(self, column: str, symbol: int) -> str:
        if symbol == PAD:
            return "<pad>"
        if self.task == "segment":
            return text_columns.symbol_text(column, symbol)
        return self.symbols[symbol]


def column_namer(task: str, width: int) -> ColumnNamer:
    if task == "segment":
        return text_columns.column_name
    return partial(token_columns.column_name, width=width)
