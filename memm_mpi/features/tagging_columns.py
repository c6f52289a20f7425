"""All the columns for tagging: those of each token, and those that `--lexicon` gives a sentence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np

from memm_mpi import limits
from memm_mpi.arrays import U32x2, bounds_of
from memm_mpi.corpus import Tagged
from memm_mpi.corpus.shard import Piece
from memm_mpi.features.archive import Archive
from memm_mpi.features.columns import Deriver, TrainingText
from memm_mpi.features.gazetteer import NAMES, Gazetteer
from memm_mpi.features.lexicon import WordList
from memm_mpi.features.padding import PAD, token_mask
from memm_mpi.features.spelled import UNSEEN
from memm_mpi.features.token_columns import TokenColumns


@dataclass(frozen=True)
class TaggingColumns(TokenColumns):
    of_characters: bool = False

    def for_characters(self) -> Self:
        return replace(self.with_width_folded(), of_characters=True)

    def proper_name(self, name: str) -> str:
        if name.startswith("listed.") and name not in NAMES:
            raise ValueError(f"tagging has no column {name!r}: --lexicon gives {', '.join(NAMES)}")
        return name if name in NAMES else super().proper_name(name)

    def learn(self, text: TrainingText, used: Sequence[str]) -> tuple[Self, Self]:
        learned, _ = super().learn(text, _unlisted(used))
        if _reads_list(used):
            new = self._gazetteer.symbols().difference(learned.symbols)
            learned = replace(learned, symbols=learned.symbols + sorted(new))
        return learned, learned

    def derived(self, used: Sequence[str]) -> list[str]:
        return [*_unlisted(used), *(NAMES if _reads_list(used) else ())]

    def deriver(self, used: Sequence[str], radius: int) -> Deriver:
        of_tokens = super().deriver(_unlisted(used), radius)
        if not _reads_list(used):
            return of_tokens
        return lambda piece: np.vstack([of_tokens(piece), self._look_up(piece, radius)])

    def _look_up(self, piece: Piece, radius: int) -> U32x2:
        sentences = piece.sentences
        assert isinstance(sentences, Tagged)
        written = self._tokens(sentences)[0]
        folded = {token: "".join(self.fold(token).split()) for token in set(written)}
        tokens = [folded[token] for token in written]
        found: list[list[str]] = [[] for _ in NAMES]
        for start, stop in pairwise(bounds_of(sentences.lengths).tolist()):
            for column, more in zip(
                found, self._gazetteer.columns(tokens[start:stop]), strict=True
            ):
                column += more
        is_token, number = token_mask(sentences.lengths, radius), self._numbers.get
        columns = np.full((len(NAMES), len(is_token)), PAD, np.uint32)
        columns[:, is_token] = [[number(symbol, UNSEEN) for symbol in each] for each in found]
        return columns

    @cached_property
    def _gazetteer(self) -> Gazetteer:
        words, types = self.listed.words, self.listed.types
        return Gazetteer(zip(map(self.fold, words), map(str.split, types), strict=True))

    def format_version(self, used: Sequence[str]) -> int:
        return 2 if _reads_list(used) else super().format_version(used)

    def save(self, archive: Archive) -> None:
        super().save(archive)
        if self.of_characters:
            archive.write("of_characters", np.ones(1, np.uint8))
        if self.listed.words:
            archive.write_strings("listed_words", self.listed.words)
            archive.write("listed_counts", self.listed.counts)
            archive.write_strings("listed_types", self.listed.types)

    @classmethod
    def load(cls, archive: Archive, width: int) -> Self:
        columns = replace(super().load(archive, width), of_characters="of_characters" in archive)
        if "listed_types" not in archive:
            return columns
        words, types = archive.read_strings("listed_words"), archive.read_strings("listed_types")
        if len(types) != len(words):
            raise ValueError("listed_types does not match listed_words")
        if max(map(len, words), default=0) > limits.GAZETTEER_ENTRY_LENGTH:
            raise ValueError("listed_words has an entry that is too long")
        counts = archive.read("listed_counts", np.int64, len(words))
        return columns.with_lexicon(WordList(words, counts, types))


def _unlisted(used: Sequence[str]) -> list[str]:
    return [name for name in used if name not in NAMES]


def _reads_list(used: Sequence[str]) -> bool:
    return any(name in NAMES for name in used)
