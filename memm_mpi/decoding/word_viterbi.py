"""The best path when some words have a bonus. Each such word is one more edge in the lattice:

    best[last, E] = max(as usual, best[first, B] + the word's own steps + its bonus)

An edge can only raise a score, so a word that is barred needs `word_lattice` instead.
"""

from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import F32, F64, U8, U16, U32, F32x2, U32x2, signed
from memm_mpi.corpus import B, E, M
from memm_mpi.decoding.matching import FAVOURED_LENGTH, START
from memm_mpi.kernels import inline
from memm_mpi.lattice.chain import Chain
from memm_mpi.lattice.viterbi import best_source, first_step, step


class Edges(NamedTuple):
    """By the position of a word's last character."""

    lengths: U8  # 0 if there is none or, after the forward pass, if it did not win.
    gains: F32
    shifts: F64  # All that rescaling has taken off `best`, up to here.


def new_edges(size: int) -> Edges:
    return Edges(np.empty(size, np.uint8), np.empty(size, np.float32), np.empty(size))


@inline
def lay_edges(
    emissions: F32x2, chain: Chain, matches: U32x2, origins: U32, bonuses: F32, edges: Edges
) -> None:
    """No favoured word lies inside another, so no two end at one position."""
    for i in range(len(emissions)):
        edges.lengths[i] = 0
    first = 0
    for match in range(len(matches)):
        length = signed(matches[match, FAVOURED_LENGTH])
        if length == 0:
            continue
        while origins[first] < matches[match, START]:
            first += 1
        last, gain, previous = first + length - 1, bonuses[length], B
        for i in range(first + 1, last):
            gain += chain.transitions[previous, M] + emissions[i, M]
            previous = M
        edges.gains[last] = gain + chain.transitions[previous, E] + emissions[last, E]
        edges.lengths[last] = length


@inline
def viterbi_with_edges(emissions: F32x2, chain: Chain, edges: Edges, path: U16, tags: int) -> None:
    """As `viterbi`, for at least one position."""
    best, size = emissions, len(emissions)
    first_step(best, chain, tags)
    edges.shifts[0] = shift = 0.0
    for i in range(1, size):
        shift += step(best, chain, i, tags)
        edges.shifts[i] = shift
        if edges.lengths[i]:
            first = i + 1 - signed(edges.lengths[i])
            by_edge = best[first, B] + edges.gains[i] - np.float32(shift - edges.shifts[first])
            edges.lengths[i] *= by_edge > best[i, E]
            best[i, E] = max(best[i, E], by_edge)

    i, tag = size - 1, signed(best_source(best[size - 1], chain.finals, tags))
    while i >= 0:
        path[i] = tag
        if tag == E and edges.lengths[i]:
            first = i + 1 - signed(edges.lengths[i])
            for inside in range(first + 1, i):
                path[inside] = M
            i, tag = first, B
        else:
            i -= 1
            tag = signed(best_source(best[max(i, 0)], chain.transitions[:, tag], tags))
