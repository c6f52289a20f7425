"""The best path."""

import numpy as np

from memm_mpi.arrays import F32, I64, U16, F32x2
from memm_mpi.kernels import Fixed, inline, kernel
from memm_mpi.kernels.vector import largest, load, maximum, store
from memm_mpi.lattice.chain import Chain, normalise_locally

_RESCALE_EVERY = 16


@inline
def viterbi(scores: F32x2, chain: Chain, path: U16, tags: int) -> None:
    """Write the best path, and turn `scores` into `best`, give or take a constant in each row:

    best[i, y] = scores[i, y] + max over y' of (best[i - 1, y'] + arcs[y', y])
    """
    size = len(scores)
    if size == 0:
        return
    store(scores, 0, load(scores, 0, tags) + load(chain.arcs, tags * tags, tags))
    for i in range(1, size):
        before = scores[i - 1]
        best = load(chain.arcs, 0, tags) + before[0]
        for previous in range(1, tags):
            best = maximum(best, load(chain.arcs, previous * tags, tags) + before[previous])
        best = best + load(scores, i * tags, tags)
        if i % _RESCALE_EVERY == 0:  # Or float32 would lose the tail of a long line.
            best = best - largest(best)
        store(scores, i * tags, best)
    path[size - 1] = _best_source(scores[size - 1], chain.finals, tags)
    trace_back(scores, chain, path, size - 1, tags)


@inline
def trace_back(best: F32x2, chain: Chain, path: U16, position: int, tags: int) -> None:
    """Fill in the best way to reach `path[position]`. Finding it again beats storing pointers."""
    tag = np.uint64(path[position])
    for i in range(position - 1, -1, -1):
        tag = _best_source(best[np.uint64(i)], chain.arcs[:, tag], tags)
        path[np.uint64(i)] = tag


@inline
def _best_source(best: F32, arcs: F32, tags: int) -> np.uint64:
    winner, top = 0, best[0] + arcs[0]
    for tag in range(1, tags):
        score = best[tag] + arcs[tag]
        winner, top = (tag, score) if score > top else (winner, top)
    return np.uint64(winner)


@kernel
def best_paths(
    scores: F32x2, starts: I64, lengths: I64, chain: Chain, paths: U16, scratch: F32, tags: Fixed
) -> None:
    """Decode many sentences from their raw scores, which are used up."""
    for i in range(len(starts)):
        sentence = slice(starts[i], starts[i] + lengths[i])
        normalise_locally(scores[sentence], chain, scratch, tags)
        viterbi(scores[sentence], chain, paths[sentence], tags)
