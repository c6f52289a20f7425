"""The `known.` columns, from the words of the training corpus."""

from typing import Self

from memm_mpi.features.archive import Archive
from memm_mpi.features.columns import TrainingText
from memm_mpi.features.text.folds import Folds
from memm_mpi.features.text.vocabulary import count_words
from memm_mpi.features.text.word_columns import WordColumns


class KnownWords(WordColumns):
    list_name = "known"

    def learn(self, text: TrainingText, folds: Folds) -> tuple[Self, Self]:
        words, counts_by_fold = count_words(text, folds, self.words)
        return type(self)(words), type(self)(words, counts_by_fold)

    @classmethod
    def load(cls, archive: Archive) -> Self:
        loaded = super().load(archive)
        words = loaded.words.words
        if " ".join(words).split() != words or len(set(words)) < len(words):
            raise ValueError("a known word is empty, repeated or holds whitespace")
        return loaded


PROVIDER = KnownWords
