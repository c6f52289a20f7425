"""The words of the training corpus, counted over all ranks, and as each fold may see them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import I64, U32, U64, Array, I64x2, bounds_of, expand_runs, to_text
from memm_mpi.corpus import Segmented
from memm_mpi.features.columns import TrainingText
from memm_mpi.features.frozen_hash import frozen_extend
from memm_mpi.features.hashing import distinct, locate
from memm_mpi.features.lexicon import WordList
from memm_mpi.features.text.folds import FOLDS, Folds, Passages, undivided
from memm_mpi.kernels import kernel

# Real text always has new words. So of the words this rare, each fold misses two in five.
_RARE = 3
_MISSED, _OUT_OF = 2, 5
_FEWEST_TO_POOL = 1 << 18  # Words.


class _Tally(NamedTuple):
    keys: U64
    counts: I64x2  # (word, fold)
    lengths: I64
    codes: U32  # The words, end to end. They become strings only once all are pooled.

    def take(self, words: Array) -> "_Tally":
        codes = self.codes[expand_runs(bounds_of(self.lengths)[words], self.lengths[words])]
        return _Tally(self.keys[words], self.counts[words], self.lengths[words], codes)

    def words(self) -> list[str]:
        lines = np.insert(self.codes, np.cumsum(self.lengths), ord("\n"))
        return to_text(lines).split("\n")[:-1]


def count_words(text: TrainingText, folds: Folds, earlier: WordList) -> tuple[WordList, I64x2]:
    """All words, commonest first, and their counts as each fold may see them.

    `earlier` words come from another corpus, so every fold sees them.
    """

    def tally_piece(number: int) -> _Tally:
        piece = text.shard[number]
        assert isinstance(piece.sentences, Segmented)
        return _tally(piece.sentences, folds.passages(piece))

    comm = text.comm
    everyone = _pool_stream(text.threads.stream(tally_piece, range(len(text.shard))))
    if comm.size > 1:  # Each rank sums the words that hash to it, and then all share the sums.
        homes = (everyone.keys >> 32) % comm.size
        by_home = [everyone.take(np.flatnonzero(homes == rank)) for rank in range(comm.size)]
        everyone = _join(comm.allgather(_pool(comm.alltoall(by_home))))
    return _rank(everyone, earlier)


def _tally(sentences: Segmented, passages: Passages) -> _Tally:
    starts, stops = sentences.known_words()
    keys = np.empty(len(stops), np.uint64)
    _word_keys(sentences.codes, starts, stops, keys)
    found = distinct(keys)
    words_so_far = np.searchsorted(stops, np.cumsum(passages.lengths), "right")
    word_folds = np.repeat(passages.folds, np.diff(words_so_far, prepend=0))
    slots = (len(found.firsts) + 1) * FOLDS
    counts = np.bincount(word_folds + found.numbers * FOLDS, None, slots).reshape(-1, FOLDS)

    lengths = stops[found.firsts] - starts[found.firsts]
    codes = sentences.codes[expand_runs(starts[found.firsts], lengths)]
    return _Tally(keys[found.firsts], counts[1:], lengths, codes)


def _uncounted(words: list[str]) -> _Tally:
    sentence = Segmented.from_words([words])
    tally = _tally(sentence, undivided(sentence.lengths))
    return tally._replace(counts=np.zeros_like(tally.counts))


def _join(tallies: list[_Tally]) -> _Tally:
    return _Tally(*map(np.concatenate, zip(*tallies, strict=True)))


def _pool(tallies: list[_Tally]) -> _Tally:
    joined = _join(tallies)
    found = distinct(joined.keys)
    pooled = joined.take(found.firsts)
    pooled.counts[:] = 0
    _add_rows(joined.counts, found.numbers, pooled.counts)
    return pooled


def _pool_stream(tallies: Iterable[_Tally]) -> _Tally:
    """Pool whenever as many words wait as are pooled: that bounds both the memory and the work."""
    held, waiting = [_uncounted([])], 0
    for tally in tallies:
        held.append(tally)
        waiting += len(tally.keys)
        if waiting > max(len(held[0].keys), _FEWEST_TO_POOL):
            held, waiting = [_pool(held)], 0
    return _pool(held)


def _rank(tally: _Tally, earlier: WordList) -> tuple[WordList, I64x2]:
    old = _uncounted(earlier.words)
    tally = _pool([tally, old]) if earlier.words else tally
    totals = tally.counts.sum(axis=1)
    totals[locate(old.keys, tally.keys)] += earlier.counts

    order = np.lexsort((tally.keys, -totals))
    tally, totals = tally.take(order), totals[order]
    seen = np.subtract(totals[:, None], tally.counts, out=tally.counts)
    # The words take turns at being missed, by their place in the list and by fold.
    turns = (np.arange(_OUT_OF)[:, None] + _MISSED * np.arange(FOLDS)) % _OUT_OF
    is_missed = np.resize(turns < _MISSED, seen.shape)
    seen[(seen <= _RARE) & is_missed] = 0
    return WordList(tally.words(), totals), seen


@kernel
def _word_keys(codes: U32, starts: I64, stops: I64, keys: U64) -> None:
    for word in range(len(keys)):
        key = np.uint64(0)
        for i in range(starts[word], stops[word]):
            key = frozen_extend(key, codes[i])
        keys[word] = key


@kernel
def _add_rows(counts: I64x2, numbers: U32, sums: I64x2) -> None:
    for word in range(len(counts)):
        for fold in range(FOLDS):
            sums[np.int64(numbers[word]) - 1, fold] += counts[word, fold]
