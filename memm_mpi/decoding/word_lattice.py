"""A text's lattice, in which a listed word can be favoured or barred as a whole.

A bonus spread over a word's characters would also reward its fragments. So when listed words
occur, the four tags are split into states that count the characters of the word so far. The
bonus then belongs to one state, the end of a word of just that length, and Viterbi, n-best and
forward-backward all stay exact.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from memm_mpi import limits
from memm_mpi.arrays import F64, I64, U16, Array, F32x2
from memm_mpi.corpus import B, E, M, S
from memm_mpi.decoding.dictionary import Use
from memm_mpi.lattice.chain import Chain
from memm_mpi.lattice.sentence import Lattice

_SOFT_BONUS = 5.0  # In log odds.
_NEVER_PENALTY = 200.0  # Finite, since a stronger rule may leave no other way.
_COUNTED_LENGTHS = (4, 8, limits.SOFT_WORD_LENGTH)  # Few, as each has its compiled Viterbi.


@dataclass
class WordLattice:
    lattice: Lattice
    tags: Array  # Of each state.
    origins: I64  # Of each position, in a text that also has whitespace
    size: int  # and this many characters.

    def cuts(self, path: U16) -> list[int]:
        """The offsets between tokens, with 0 and the text's length."""
        bounds = self._word_bounds(path)
        starts = self.origins[bounds[:-1]]
        stops = self.origins[bounds[1:] - 1] + 1
        is_cut = np.zeros(self.size + 1, bool)
        is_cut[starts] = is_cut[stops] = True
        is_cut[0] = is_cut[-1] = True
        return np.flatnonzero(is_cut).tolist()

    def token_probabilities(self, path: U16) -> F64:
        bounds, by_start = self._word_bounds(path), np.ones(self.size)
        by_start[self.origins[bounds[:-1]]] = self.lattice.span_probabilities(path, bounds)
        return by_start[self.cuts(path)[:-1]]

    def _word_bounds(self, path: U16) -> I64:
        return np.concatenate([[0], np.flatnonzero(self.tags[path] >= E) + 1])


def word_lattice(
    emissions: F32x2,
    origins: I64,
    size: int,
    listed: list[tuple[int, int, Use]],
    chain: Chain,
    temperature: float,
) -> WordLattice:
    if not listed:
        return WordLattice(Lattice(emissions, chain, temperature), np.arange(4), origins, size)
    spans = np.array([(start, stop) for start, stop, _ in listed])
    lengths = spans[:, 1] - spans[:, 0]
    counted = next(count for count in _COUNTED_LENGTHS if count >= lengths.max())
    tags, follows = _counting_states(counted)
    previous_tags = np.append(tags, -1)  # The last row is the start.
    by_state = chain.transitions[previous_tags][:, tags]
    transitions = np.where(follows, by_state, np.float32(-np.inf))
    emissions = emissions.take(tags, axis=1)
    bonus = [
        _SOFT_BONUS * temperature if use is Use.SOFT else -_NEVER_PENALTY for _, _, use in listed
    ]
    last_positions = np.searchsorted(origins, spans[:, 1] - 1)
    end_states = counted + lengths - 1
    emissions[last_positions, end_states] += bonus
    chain = Chain(np.ascontiguousarray(transitions), chain.finals[tags], chain.local_factors)
    return WordLattice(Lattice(emissions, chain, temperature), tags, origins, size)


@cache
def _counting_states(counted: int) -> tuple[Array, Array]:
    """Each state's tag, and which states may follow which (or, in the last row, the start).

    First come the states in an unfinished word of 1, 2, ... `counted` or more characters. Then
    those that end a word of 1, 2, ... `counted`, and of more than `counted`.
    """
    tags = np.array([B, *[M] * (counted - 1), S, *[E] * counted])
    follows = np.zeros((len(tags) + 1, len(tags)), bool)
    so_far = np.arange(counted)
    follows[so_far, np.minimum(so_far + 1, counted - 1)] = True  # The word goes on,
    follows[so_far, counted + so_far + 1] = True  # or ends,
    follows[counted:, [0, counted]] = True  # and then another starts.
    return tags, follows
