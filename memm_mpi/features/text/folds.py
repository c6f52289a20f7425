"""Which words each passage of the training text is allowed to know.

A lexicon of the training words is never wrong about the training text, and a model would learn
to trust it blindly. So it is jackknifed: each fold of the corpus is shown only the words of the
other folds. And it is dropped out: some passages are shown no words, so that characters learn to
stand alone. Both depend only on the place in the corpus, and so not on the ranks.
"""

from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import I64, Array, I64x2, bounds_of, expand_runs
from memm_mpi.corpus import Segmented
from memm_mpi.corpus.shard import Piece, run_starts
from memm_mpi.features.columns import TrainingText

FOLDS = 10
DROPPED = -1  # As a passage's fold: it is shown no words.
_DROPOUT_PERIOD = 7  # One passage in so many sees no word list.
# A line longer than any paragraph is divided, so that it can lie in several folds.
_LONGEST_PARAGRAPH = 1024
_PASSAGE = 256


class Passages(NamedTuple):
    """Runs of whole words that cover the sentences, and never cross from one to the next."""

    lengths: I64
    folds: I64
    is_dropped: Array

    @property
    def shown_folds(self) -> I64:
        return np.where(self.is_dropped, DROPPED, self.folds)


def undivided(lengths: I64) -> Passages:
    return Passages(lengths, np.zeros_like(lengths), np.zeros(len(lengths), bool))


class Folds:
    """Folds of equal length, however the text is broken into lines."""

    def __init__(self, text: TrainingText) -> None:
        self._by_sentences, self._sentences = text.sentence_folds, text.shard.total
        mine = [np.zeros((0, 3), np.int64), *map(_sizes_of_runs, text.shard)]
        runs = np.concatenate(text.comm.allgather(np.concatenate(mine)))
        self._first_ids, characters, passages = runs[np.argsort(runs[:, 0])].T.copy()
        self._characters_before, self._passages_before = bounds_of(characters), bounds_of(passages)

    def passages(self, piece: Piece) -> Passages:
        lengths, ids = piece.sentences.lengths, piece.sentence_ids
        if self._by_sentences:  # As in format version 1, whose checkpoints need them to resume.
            return Passages(lengths, ids * FOLDS // self._sentences, _is_dropped(ids))
        cuts, first_passages = _cut(piece)
        per_run = np.diff(first_passages)
        runs = np.searchsorted(self._first_ids, ids[run_starts(ids)])
        shifts = self._characters_before[runs] - cuts[first_passages[:-1]]
        offsets = np.repeat(shifts, per_run) + cuts[:-1]
        numbers = expand_runs(self._passages_before[runs], per_run)
        folds = offsets * FOLDS // self._characters_before[-1]
        return Passages(np.diff(cuts), folds, _is_dropped(numbers))


def _cut(piece: Piece) -> tuple[I64, I64]:
    """The bounds of the passages and, among those, of the runs of neighbouring sentences."""
    sentences = piece.sentences
    assert isinstance(sentences, Segmented)
    cuts = bounds = bounds_of(sentences.lengths)
    marks = [
        np.arange(bounds[long], bounds[long + 1], _PASSAGE)
        for long in np.flatnonzero(sentences.lengths > _LONGEST_PARAGRAPH)
    ]
    if marks:
        word_starts = np.append(0, sentences.word_stops())
        cuts = np.union1d(bounds, word_starts[np.searchsorted(word_starts, np.concatenate(marks))])
    return cuts, np.searchsorted(cuts, bounds[np.append(run_starts(piece.sentence_ids), -1)])


def _sizes_of_runs(piece: Piece) -> I64x2:
    """(first sentence, characters, passages)"""
    cuts, first_passages = _cut(piece)
    first_ids = piece.sentence_ids[run_starts(piece.sentence_ids)]
    return np.column_stack([first_ids, np.diff(cuts[first_passages]), np.diff(first_passages)])


def _is_dropped(numbers: Array) -> Array:
    return numbers % _DROPOUT_PERIOD == _DROPOUT_PERIOD - 1
