"""The words of the training corpus, counted over all ranks, and as each fold may see them."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import I64, U8, U32, U64, I64x2, bounds_of, expand_runs, to_text
from memm_mpi.corpus import E, Segmented
from memm_mpi.features.columns import TrainingText
from memm_mpi.features.frozen_hash import frozen_extend
from memm_mpi.features.hashing import distinct
from memm_mpi.features.lexicon import WordList
from memm_mpi.features.text.folds import FOLDS, Passages
from memm_mpi.kernels import kernel

# Real text always has new words. So of the words this rare, each fold misses two in five.
_RARE = 3
_MISSED, _OUT_OF = 2, 5


class _Tally(NamedTuple):
    words: list[str]
    keys: U64
    counts: I64x2  # (word, fold)


def count_words(
    text: TrainingText, passages: Passages, earlier: WordList
) -> tuple[WordList, I64x2]:
    """All words, commonest first, and their counts as each fold may see them.

    `earlier` words come from another corpus, so every fold sees them.
    """
    sentences, bounds = text.shard.sentences, bounds_of(passages.lengths)
    assert isinstance(sentences, Segmented)

    def tally(part: slice) -> _Tally:
        span = slice(bounds[part.start], bounds[part.stop])
        some = Segmented(sentences.codes[span], sentences.tags[span], passages.lengths[part])
        return _tally(some, passages.folds[part])

    by_rank = text.comm.gather(text.threads.map(tally, text.threads.split(passages.lengths)))
    return text.comm.from_root(lambda: _merge([*chain(*by_rank)], earlier))


def _tally(sentences: Segmented, folds: I64) -> _Tally:
    """Only the distinct words become strings."""
    stops = sentences.word_stops()
    keys = np.empty(len(stops), np.uint64)
    _word_keys(sentences.codes, sentences.tags, keys)
    found = distinct(keys)
    words_so_far = np.searchsorted(stops, np.cumsum(sentences.lengths), "right")
    word_folds = np.repeat(folds, np.diff(words_so_far, prepend=0))
    slots = (len(found.firsts) + 1) * FOLDS
    counts = np.bincount(word_folds + found.numbers * FOLDS, None, slots).reshape(-1, FOLDS)

    starts = np.append(0, stops)[found.firsts]
    lengths = stops[found.firsts] - starts
    lines = np.insert(sentences.codes[expand_runs(starts, lengths)], np.cumsum(lengths), ord("\n"))
    return _Tally(to_text(lines).split("\n")[:-1], keys[found.firsts], counts[1:])


def _merge(tallies: list[_Tally], earlier: WordList) -> tuple[WordList, I64x2]:
    old = Segmented.from_words([earlier.words])
    old_keys = _tally(old, np.zeros_like(old.lengths)).keys
    keys = np.concatenate([*(tally.keys for tally in tallies), old_keys])
    found = distinct(keys)
    own, at = np.zeros((len(found.firsts), FOLDS), np.int64), 0
    for tally in tallies:
        own[found.numbers[at : at + len(tally.keys)] - 1] += tally.counts
        at += len(tally.keys)
    totals = own.sum(axis=1)
    totals[found.numbers[at:] - 1] += earlier.counts

    order = np.lexsort((keys[found.firsts], -totals))
    spellings = [*chain(*(tally.words for tally in tallies)), *earlier.words]
    words = WordList([spellings[first] for first in found.firsts[order].tolist()], totals[order])
    seen = words.counts[:, None] - own[order]
    # The words take turns at being missed, by their place in the list and by fold.
    turns = (np.arange(_OUT_OF)[:, None] + _MISSED * np.arange(FOLDS)) % _OUT_OF
    is_missed = np.resize(turns < _MISSED, seen.shape)
    seen[(seen <= _RARE) & is_missed] = 0
    return words, seen


@kernel
def _word_keys(codes: U32, tags: U8, keys: U64) -> None:
    word, key = 0, np.uint64(0)
    for i in range(len(codes)):
        key = frozen_extend(key, codes[i])
        keys[word] = key
        ends = tags[i] >= E
        word, key = word + ends, key * np.uint64(not ends)
