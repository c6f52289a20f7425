"""Each passage of the training text sees only the words of the other folds."""

import random
from collections import Counter

import numpy as np
import pytest

from memm_mpi.corpus import Segmented
from memm_mpi.corpus.shard import Piece, Shard
from memm_mpi.features.columns import TrainingText
from memm_mpi.features.lexicon import WordList
from memm_mpi.features.text.folds import Folds
from memm_mpi.features.text.vocabulary import count_words
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.spool import Spool
from memm_mpi.threads import Threads


@pytest.mark.parametrize("words_per_line", [10, 30_000])
def test_counts_leave_out_the_fold_and_some_rare_words(words_per_line):
    chance = random.Random(0)
    types = [chr(0x4E00 + n) * chance.randint(1, 3) for n in range(3000)]
    words = chance.choices(types, [1 / (n + 1) for n in range(3000)], k=30_000)
    lines = [words[at : at + words_per_line] for at in range(0, len(words), words_per_line)]
    piece, shard = Piece(Segmented.from_words(lines), np.arange(len(lines))), Shard(Spool())
    shard.append(piece)
    text = TrainingText(shard, Communicator(), Threads(2), sentence_folds=False)
    folds = Folds(text)
    passages, (known, seen) = folds.passages(piece), count_words(text, folds, WordList())

    fold_at = np.repeat(passages.folds, passages.lengths)
    assert np.bincount(fold_at) == pytest.approx([len(fold_at) / 10] * 10, rel=0.06)
    assert passages.is_dropped.mean() == pytest.approx(1 / 7, abs=0.01)
    starts = np.cumsum([0, *map(len, words)])
    assert np.isin(np.cumsum(passages.lengths), starts).all()

    totals, own = Counter(words), Counter(zip(words, fold_at[starts[:-1]], strict=True))
    assert dict(zip(known.words, known.counts, strict=True)) == totals
    others = np.array([[totals[w] - own[w, fold] for fold in range(10)] for w in known.words])
    is_rare = (others > 0) & (others <= 3)
    assert np.array_equal(seen[~is_rare], others[~is_rare])
    assert ((seen == others) | (seen == 0)).all()
    assert (seen[is_rare] == 0).mean() == pytest.approx(0.4, abs=0.02)
