"""Which words each passage of the training text is allowed to know.

A lexicon of the training words is never wrong about the training text, and a model would learn
to trust it blindly. So it is jackknifed: each fold of the corpus is shown only the words of the
other folds. And it is dropped out: some passages are shown no words, so that characters learn to
stand alone. Both depend only on the place in the corpus, and so not on the ranks.
"""

from itertools import chain
from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import I64, Array, bounds_of, expand_runs
from memm_mpi.corpus import Segmented
from memm_mpi.features.columns import TrainingText
from memm_mpi.parallel.communicator import Communicator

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


def divide(text: TrainingText) -> Passages:
    sentences, ids = text.shard.sentences, text.shard.sentence_ids
    assert isinstance(sentences, Segmented)
    if text.sentence_folds:  # Those of format version 1, whose checkpoints need them to resume.
        return Passages(sentences.lengths, ids * FOLDS // text.shard.total, _is_dropped(ids))
    return _by_characters(sentences, ids, text.comm)


def _by_characters(sentences: Segmented, sentence_ids: I64, comm: Communicator) -> Passages:
    """Folds of equal length, however the text is broken into lines."""
    bounds = bounds_of(sentences.lengths)
    word_starts = np.append(0, sentences.word_stops())
    marks = [
        np.arange(bounds[long], bounds[long + 1], _PASSAGE)
        for long in np.flatnonzero(sentences.lengths > _LONGEST_PARAGRAPH)
    ]
    cuts = word_starts[np.searchsorted(word_starts, np.concatenate([bounds, *marks]))]
    cuts = np.unique(cuts)

    passage_lengths = np.diff(cuts)
    per_sentence = np.diff(np.searchsorted(cuts, bounds))
    characters_before, total = _running_total(sentences.lengths, sentence_ids, comm)
    passages_before, _ = _running_total(per_sentence, sentence_ids, comm)
    offsets = np.repeat(characters_before - bounds[:-1], per_sentence) + cuts[:-1]
    numbers = expand_runs(passages_before, per_sentence)
    return Passages(passage_lengths, offsets * FOLDS // total, _is_dropped(numbers))


def _is_dropped(numbers: Array) -> Array:
    return numbers % _DROPOUT_PERIOD == _DROPOUT_PERIOD - 1


def _running_total(lengths: I64, sentence_ids: I64, comm: Communicator) -> tuple[I64, int]:
    """The sum of `lengths` over all ranks: before each sentence, and in the whole corpus."""
    bounds = bounds_of(lengths)
    opens_run = (
        np.diff(sentence_ids, prepend=-2) != 1
    )  # Of sentences that are neighbours in the corpus.
    firsts = np.flatnonzero(opens_run)
    run_lengths = np.diff(bounds[firsts], append=bounds[-1])
    runs = sorted(chain(*comm.allgather(list(zip(sentence_ids[firsts], run_lengths, strict=True)))))
    all_ids, all_lengths = np.array(runs).T
    before = bounds_of(all_lengths)
    shifts = before[np.searchsorted(all_ids, sentence_ids[firsts])] - bounds[firsts]
    return bounds[:-1] + shifts[np.cumsum(opens_run) - 1], int(before[-1])
