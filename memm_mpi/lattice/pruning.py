"""The best path among many tags, most of which cannot be on it.

    gains[b, p] = max over y of (transitions[p, y] - transitions[b, y])

is the most that tag p can gain on tag b in the next step. If p trails the leader b by more, no
best path goes on from p. Leaving it out changes nothing, not even which of two tied paths wins.
"""

import numpy as np

from memm_mpi.arrays import F32, U16, F32x2
from memm_mpi.kernels import inline
from memm_mpi.kernels.vector import filled, largest, load, maximum, peek, store
from memm_mpi.lattice.chain import Chain
from memm_mpi.lattice.viterbi import best_source, finish_step, first_step

_ROUNDING = 1e-3  # Of a score's size: far more than float32 can lose in one step.


def possible_gains(chain: Chain) -> F32x2:
    """Infinite where p may go on to a tag that b may not."""
    onward = chain.transitions[:-1]
    with np.errstate(invalid="ignore"):  # NaN where neither may, which `fmax` passes over.
        gains = np.array([np.fmax.reduce(onward - leader, axis=1, initial=0) for leader in onward])
    return gains + _ROUNDING * (1 + np.abs(onward[np.isfinite(onward)]).max(initial=0))


@inline
def pruned_viterbi(
    emissions: F32x2,
    chain: Chain,
    gains: F32x2,
    contenders: U16,
    incoming: F32,
    path: U16,
    tags: int,
) -> None:
    """Give the path that `viterbi` gives.

    `contenders` is scratch, one longer than `emissions`, and `incoming` is scratch for one row.
    """
    size = len(emissions)
    first_step(emissions, chain, tags)
    end = np.uint64(0)
    for i in range(1, size):
        start, before = end, emissions[i - 1]
        top = largest(load(before, 0, tags))
        leader = np.int32(0)
        for tag in range(tags):
            leader = max(leader, np.int32(tag if before[tag] == top else 0))
        floor = np.float32(top - _ROUNDING * abs(top))
        for tag in range(tags):
            contenders[end] = tag
            end += np.uint64(before[tag] + gains[np.uint64(leader), tag] >= floor)
        store(incoming, 0, filled(-np.inf, tags))  # Round a loop, LLVM would split the vector up.
        for k in range(start, end):
            previous = peek(contenders, k)
            onward = load(chain.transitions, previous * tags, tags) + before[np.uint64(previous)]
            store(incoming, 0, maximum(load(incoming, 0, tags), onward))
        finish_step(emissions, load(incoming, 0, tags), i, tags)
        path[i - 1] = end - start

    path[size - 1] = best_source(emissions[size - 1], chain.finals, tags)
    _trace_back(emissions, chain, contenders[:end], path)


@inline
def _trace_back(best: F32x2, chain: Chain, contenders: U16, path: U16) -> None:
    """Until it is overwritten, `path` holds each position's number of contenders."""
    end, tag = np.uint64(len(contenders)), np.uint64(path[len(best) - 1])
    for i in range(len(best) - 2, -1, -1):
        start = end - np.uint64(path[i])
        winner, top = np.uint64(0), np.float32(-np.inf)
        for k in range(start, end):
            source = np.uint64(contenders[k])
            score = best[np.uint64(i), source] + chain.transitions[source, tag]
            winner, top = (source, score) if score > top else (winner, top)
        path[i], tag, end = winner, winner, start
