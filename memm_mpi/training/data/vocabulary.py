"""The words of the training corpus, counted over all ranks, and those of outside lists."""

import logging
from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import I64, U8, U32, U64, I64x2, bounds_of, expand_runs, to_text
from memm_mpi.corpus import E, Segmented, Source, name_of, read_word_list
from memm_mpi.errors import InputError
from memm_mpi.features.hashing import EMPTY_KEY, distinct, extend
from memm_mpi.features.lexicon import WordList
from memm_mpi.kernels import kernel
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.threads import Threads
from memm_mpi.training.data.folds import FOLDS

_RARE = 3  # Of words this rare, each fold misses two in five.
_log = logging.getLogger(__name__)


class _Tally(NamedTuple):
    words: list[str]
    keys: U64
    counts: I64x2  # (word, fold)


def count_words(
    sentences: Segmented, folds: I64, earlier: WordList, comm: Communicator, threads: Threads
) -> tuple[WordList, I64x2]:
    """All words, commonest first, and their counts as each fold may see them.

    `earlier` words come from another corpus, so every fold sees them.
    """
    bounds = bounds_of(sentences.lengths)

    def tally(part: slice) -> _Tally:
        span = slice(bounds[part.start], bounds[part.stop])
        some = Segmented(sentences.codes[span], sentences.tags[span], sentences.lengths[part])
        return _tally(some, folds[part])

    by_rank = comm.gather(threads.map(tally, threads.split(sentences.lengths)))
    return comm.from_root(lambda: _merge([*chain(*by_rank)], earlier))


def _tally(sentences: Segmented, folds: I64) -> _Tally:
    """Only the distinct words become strings."""
    stops = np.flatnonzero(sentences.tags >= E) + 1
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
    turn = (np.arange(5)[:, None] + 2 * np.arange(FOLDS)) % 5 < 2
    seen[(seen <= _RARE) & np.resize(turn, seen.shape)] = 0
    return words, seen


@kernel
def _word_keys(codes: U32, tags: U8, keys: U64) -> None:
    word, key = 0, EMPTY_KEY
    for i in range(len(codes)):
        key = extend(key, codes[i])
        keys[word] = key
        ends = tags[i] >= E
        word, key = word + ends, key * np.uint64(not ends)


def read_lexicons(sources: Sequence[Source], earlier: WordList) -> WordList:
    """Pool word lists. A word with no frequency counts once; frequency 0 leaves it out."""
    counts = Counter(dict(zip(earlier.words, earlier.counts.tolist(), strict=True)))
    for source in sources:
        every_entry = list(read_word_list(source))
        entries = [entry for entry in every_entry if entry.frequency != 0]
        if left_out := len(every_entry) - len(entries):
            _log.info("%s: words left out for a frequency of 0: %d.", name_of(source), left_out)
        if not entries:
            raise InputError(f"{name_of(source)}: no words in it")
        for entry in entries:
            counts[entry.word] = max(counts.get(entry.word, 0), entry.frequency or 1)
    words = sorted(counts)
    return WordList(words, np.array([counts[word] for word in words], np.int64))
