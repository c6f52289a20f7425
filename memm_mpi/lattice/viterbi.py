"""The best path."""

import numpy as np

from memm_mpi.arrays import F32, I64, U16, F32x2
from memm_mpi.kernels import Fixed, inline, kernel
from memm_mpi.kernels.vector import Vector, largest, load, maximum, store
from memm_mpi.lattice.chain import Chain, normalise_locally

_RESCALE_EVERY = 16


@inline
def viterbi(emissions: F32x2, chain: Chain, path: U16, tags: int) -> None:
    """Write the best path, and turn `emissions` into `best`, give or take a constant in each row:

    best[i, y] = emissions[i, y] + max over y' of (best[i - 1, y'] + transitions[y', y])
    """
    size = len(emissions)
    if size == 0:
        return
    first_step(emissions, chain, tags)
    for i in range(1, size):
        step(emissions, chain, i, tags)
    path[size - 1] = best_source(emissions[size - 1], chain.finals, tags)
    trace_back(emissions, chain, path, size - 1, tags)


@inline
def first_step(emissions: F32x2, chain: Chain, tags: int) -> None:
    store(emissions, 0, load(emissions, 0, tags) + load(chain.transitions, tags * tags, tags))


@inline
def step(emissions: F32x2, chain: Chain, i: int, tags: int) -> float:
    """Turn row `i` into `best`. Returns the constant that was taken off it."""
    before = emissions[i - 1]
    best = load(chain.transitions, 0, tags) + before[0]
    for previous in range(1, tags):
        best = maximum(best, load(chain.transitions, previous * tags, tags) + before[previous])
    return finish_step(emissions, best, i, tags)


@inline
def finish_step(emissions: F32x2, incoming: Vector, i: int, tags: int) -> float:
    store(emissions, i * tags, incoming + load(emissions, i * tags, tags))
    shift = np.float32(0)
    if i % _RESCALE_EVERY == 0:  # Or float32 would lose the tail of a long line.
        best = load(emissions, i * tags, tags)
        shift = np.float32(largest(best))
        store(emissions, i * tags, best - shift)
    return shift  # type: ignore[return-value]


@inline
def trace_back(best: F32x2, chain: Chain, path: U16, position: int, tags: int) -> None:
    """Fill in the best way to reach `path[position]`. Finding it again beats storing pointers."""
    tag = np.uint64(path[position])
    for i in range(position - 1, -1, -1):
        tag = best_source(best[np.uint64(i)], chain.transitions[:, tag], tags)
        path[np.uint64(i)] = tag


@inline
def best_source(best: F32, transitions: F32, tags: int) -> np.uint64:
    """argmax over y of (best[y] + transitions[y])"""
    winner, top = 0, best[0] + transitions[0]
    for tag in range(1, tags):
        score = best[tag] + transitions[tag]
        winner, top = (tag, score) if score > top else (winner, top)
    return np.uint64(winner)


@kernel
def best_paths(
    emissions: F32x2, starts: I64, lengths: I64, chain: Chain, paths: U16, scratch: F32, tags: Fixed
) -> None:
    """Decode many sentences from their raw emission scores, which are used up."""
    for i in range(len(starts)):
        sentence = slice(starts[i], starts[i] + lengths[i])
        normalise_locally(emissions[sentence], chain, scratch, tags)
        viterbi(emissions[sentence], chain, paths[sentence], tags)
