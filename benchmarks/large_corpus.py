"""A corpus of ten times the size, and what its features look like when dealt to many ranks."""

import random
from collections import Counter
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.corpora import PD98, lines_of, write_lines
from benchmarks.peers.features import fold

COPIES = 10
_PEERS_IN_FREQUENCY = 32
_CODE_BITS = 21
_BLOCKS_PER_RANK, _LARGEST_BLOCK = (
    32,
    1 << 17,
)  # As training scatters the text.
_WEIGHTS_PER_UNIGRAM, _WEIGHTS_PER_BIGRAM = 5 * 4, 4 * 4  # `classic`'s templates, times the tags.


@cache
def large_corpus() -> Path:
    """Plain copies would add no features. So each copy but the first swaps Han characters for
    others of similar frequency, which keeps the statistics of the language and makes new words."""
    text = "\n".join(lines_of(PD98))
    ranked = [char for char, _ in Counter(text).most_common() if "\u4e00" <= char <= "\u9fff"]
    step, shuffler = _PEERS_IN_FREQUENCY, random.Random(0)
    groups = [ranked[start : start + step] for start in range(0, len(ranked), step)]

    def enciphered() -> str:
        swapped = [char for group in groups for char in shuffler.sample(group, len(group))]
        return text.translate(dict(zip(map(ord, ranked), swapped, strict=True)))

    return write_lines("large.txt", [text, *(enciphered() for _ in range(COPIES - 1))])


@cache
def _codes(corpus: Path) -> np.ndarray:
    """The width-folded characters. Each line's end stands for its padding."""
    text = fold(corpus.read_text("utf-8").replace(" ", ""))
    return np.frombuffer(text.encode("utf-32-le"), np.uint32).astype(np.int64)


def _count_distinct(keys: np.ndarray) -> int:
    return 1 + int(np.count_nonzero(np.diff(np.sort(keys))))


@cache
def rows_held(corpus: Path, ranks: int = 1) -> tuple[int, int]:
    """The distinct characters and the distinct bigrams of each rank's shard, summed over ranks."""
    codes = _codes(corpus)
    ends = np.flatnonzero(codes == ord("\n")) + 1
    block = min(len(codes) // (ranks * _BLOCKS_PER_RANK) + 1, _LARGEST_BLOCK)
    rank = np.repeat(ends // block % ranks, np.diff(ends, prepend=0))
    unigrams = rank << _CODE_BITS | codes
    return _count_distinct(unigrams), _count_distinct(unigrams[:-1] << _CODE_BITS | codes[1:])


def weights_held(corpus: Path, ranks: int) -> int:
    """The same as a count of `classic`'s weights."""
    unigrams, bigrams = rows_held(corpus, ranks)
    return _WEIGHTS_PER_UNIGRAM * unigrams + _WEIGHTS_PER_BIGRAM * bigrams
