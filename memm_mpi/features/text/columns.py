"""All the providers together. Training and decoding share this code."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from importlib import import_module
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from memm_mpi import registry
from memm_mpi.arrays import F64, U32, I64x2, U32x2, bounds_of
from memm_mpi.corpus import Segmented
from memm_mpi.corpus.shard import Piece
from memm_mpi.features.archive import Archive
from memm_mpi.features.columns import Columns, Deriver, TrainingText
from memm_mpi.features.folding import Folding
from memm_mpi.features.lexicon import WordList
from memm_mpi.features.padding import PAD, padded_bounds
from memm_mpi.features.text.characters import Characters
from memm_mpi.features.text.folds import Folds, undivided
from memm_mpi.features.text.provider import UNUSED, Provider
from memm_mpi.features.traditional import traditional_folding
from memm_mpi.kernels import kernel
from memm_mpi.kernels.compose import each_of

PROVIDERS: dict[str, type[Provider]] = {
    name: import_module(f"{__package__}.{name}").PROVIDER for name in registry.TEXT_COLUMNS
}
_OWNERS = {column: name for name, provider in PROVIDERS.items() for column in provider.names}

if TYPE_CHECKING:
    ProviderStates = tuple[Any, ...]
else:
    ProviderStates = NamedTuple("ProviderStates", [(n, p.State) for n, p in PROVIDERS.items()])

#: (states, fold, codes, columns, at, scratch), where `scratch` is one longer than `codes`.
derive_passage = each_of([provider.derive for provider in PROVIDERS.values()])


@dataclass(frozen=True)
class TextColumns(Columns):
    providers: dict[str, Any]
    folds: Folds | None = None  # Of the training text, if these are its columns.

    width = 1
    symbol_count = sys.maxunicode + 1

    @classmethod
    def blank(cls, width: int) -> Self:
        return cls({name: provider() for name, provider in PROVIDERS.items()})

    @property
    def known(self) -> WordList:  # type: ignore[override]
        return self.providers["known_words"].words

    @property
    def listed(self) -> WordList:  # type: ignore[override]
        return self.providers["listed_words"].words

    def with_lexicon(self, words: WordList) -> Self:
        return self._with_words("listed_words", words)

    def with_known(self, words: WordList) -> Self:
        return self._with_words("known_words", words)

    def _with_words(self, name: str, words: WordList) -> Self:
        provider = replace(self.providers[name], words=words)
        return replace(self, providers=self.providers | {name: provider})

    @property
    def _folding(self) -> Folding:
        return self.providers["characters"].folding

    @property
    def folds_traditional(self) -> bool:  # type: ignore[override]
        return bool(self._folding)

    def with_width_folded(self) -> Self:
        return self  # It always is.

    def with_traditional_folded(self) -> Self:
        characters = Characters(traditional_folding())
        return replace(self, providers=self.providers | {"characters": characters})

    def fold(self, text: str) -> str:
        return self._folding.text(text)

    def proper_name(self, name: str) -> str:
        if name == "c0":  # As CRF++ templates number it.
            return "char"
        if name not in _OWNERS:
            raise ValueError(f"segmentation has no column {name!r}, only {', '.join(_OWNERS)}")
        return name

    def learn(self, text: TrainingText, used: Sequence[str]) -> tuple[Self, Self]:
        folds = Folds(text)
        learned = {name: each.learn(text, folds) for name, each in self.providers.items()}
        for_others = {name: pair[0] for name, pair in learned.items()}
        for_this_text = {name: pair[1] for name, pair in learned.items()}
        return type(self)(for_others), type(self)(for_this_text, folds)

    def _active(self, used: Sequence[str]) -> list[Provider]:
        wanted = {_OWNERS[column] for column in ("char", *used)}
        return [provider for name, provider in self.providers.items() if name in wanted]

    def derived(self, used: Sequence[str]) -> list[str]:
        return [column for provider in self._active(used) for column in provider.names]

    def states(self, used: Sequence[str]) -> ProviderStates:
        rows = {column: row for row, column in enumerate(self.derived(used))}
        states = (
            p.state(rows.get(p.names[0], UNUSED), used, self._folding)
            for p in self.providers.values()
        )
        return ProviderStates._make(states)  # type: ignore[attr-defined]

    def deriver(self, used: Sequence[str], radius: int) -> Deriver:
        states, column_count = self.states(used), len(self.derived(used))

        def derive(piece: Piece) -> U32x2:
            assert isinstance(piece.sentences, Segmented)
            lengths = piece.sentences.lengths
            passages = self.folds.passages(piece) if self.folds else undivided(lengths)
            columns = np.full((column_count, padded_bounds(lengths, radius)[-1]), PAD, np.uint32)

            offsets = bounds_of(passages.lengths)[:-1]
            sentence = np.searchsorted(bounds_of(lengths), offsets, "right") - 1
            starts = offsets + radius * (2 * sentence + 1)
            spans = np.column_stack([offsets, passages.lengths, starts, passages.shown_folds])
            scratch = np.empty(lengths.max(initial=0) + 1)
            _derive_passages(states, piece.sentences.codes, spans, columns, scratch)
            return columns

        return derive

    def uses_folds(self, used: Sequence[str]) -> bool:
        return any(provider.uses_folds for provider in self._active(used))

    def symbol_text(self, column: str, symbol: int) -> str:
        return self.providers[_OWNERS[column]].symbol_text(column, symbol)

    def format_version(self, used: Sequence[str]) -> int:
        return max(provider.format_version for provider in self._active(used))

    def save(self, archive: Archive) -> None:
        for provider in self.providers.values():
            provider.save(archive)

    @classmethod
    def load(cls, archive: Archive, width: int) -> Self:
        return cls({name: provider.load(archive) for name, provider in PROVIDERS.items()})


@kernel
def _derive_passages(
    states: ProviderStates, codes: U32, spans: I64x2, columns: U32x2, scratch: F64
) -> None:
    for i in range(len(spans)):
        offset, length, at, fold = spans[i, 0], spans[i, 1], spans[i, 2], spans[i, 3]
        derive_passage(states, fold, codes[offset : offset + length], columns, at, scratch)
