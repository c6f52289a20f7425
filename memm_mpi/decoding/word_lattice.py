"""A text's lattice, in which a listed word can be favoured or barred as a whole.

A bonus spread over a word's characters would also reward its fragments. So when listed words
occur, the four tags are split into states that count the characters of the word so far. The
bonus then belongs to one state, the end of a word of just that length, and n-best and
forward-backward stay exact.
"""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from memm_mpi import limits
from memm_mpi.arrays import F32, F64, I64, U16, Array, F32x2, U32x2, expand_runs
from memm_mpi.corpus import B, E, M, S
from memm_mpi.decoding.matching import FAVOURED_LENGTH, NEVER_MASK, START
from memm_mpi.lattice.chain import Chain
from memm_mpi.lattice.sentence import Lattice

_NEVER_PENALTY = 200.0  # Finite, since a stronger rule may leave no other way.
_COUNTED_LENGTHS = (4, 8, limits.SOFT_WORD_LENGTH)  # Few, as each has its compiled Viterbi.


@dataclass
class WordLattice:
    lattice: Lattice
    tags: Array  # Of each state.
    origins: I64  # Of each position, in a text that also has whitespace
    size: int  # and this many characters.

    def tokens(self, text: str, path: U16) -> list[str]:
        bounds = self._word_bounds(path)
        starts = self.origins[bounds[:-1]]
        stops = self.origins[bounds[1:] - 1] + 1
        is_cut = np.zeros(self.size + 1, bool)
        is_cut[starts] = is_cut[stops] = True
        is_cut[0] = is_cut[-1] = True
        return [text[start:stop] for start, stop in pairwise(np.flatnonzero(is_cut).tolist())]

    def probabilities(self, starts: I64, stops: I64) -> F64:
        """That each of these spans of the text is a token. Whitespace is certain to be."""
        firsts = np.searchsorted(self.origins, starts)
        lengths = np.searchsorted(self.origins, stops) - firsts
        is_word, chances = lengths > 0, np.ones(len(starts))
        firsts, lengths = firsts[is_word], lengths[is_word]
        chances[is_word] = self.lattice.span_probabilities(firsts, lengths, self._states(lengths))
        return chances

    def edge_probabilities(self) -> tuple[F64, F64]:
        """That a word of several characters begins at each position, and that one ends there."""
        marginals = self.lattice.marginals()
        return marginals[:, self.tags == B].sum(axis=1), marginals[:, self.tags == E].sum(axis=1)

    def cut_probabilities(self) -> F64:
        """That there is a cut at each offset from 0 to the text's length, as by whitespace."""
        chances = np.ones(self.size + 1)
        chances[self.origins] = self.lattice.marginals() @ np.isin(self.tags, [B, S])
        return chances

    def _states(self, lengths: I64) -> U16:
        """Those of words of these lengths, end to end."""
        going_on, ending = (np.flatnonzero(np.isin(self.tags, t)) for t in ([B, M], [S, E]))
        ending = ending[np.argsort(self.tags[ending] != S, kind="stable")]
        states = going_on.take(expand_runs(np.zeros_like(lengths), lengths), mode="clip")
        states[np.cumsum(lengths) - 1] = ending.take(lengths - 1, mode="clip")
        return states.astype(np.uint16)

    def _word_bounds(self, path: U16) -> I64:
        ends_word = self.tags[path] >= E  # E or S.
        return np.concatenate([[0], np.flatnonzero(ends_word) + 1])


def word_lattice(
    emissions: F32x2,
    origins: I64,
    size: int,
    matches: U32x2,
    bonuses: F32,
    chain: Chain,
    temperature: float,
) -> WordLattice:
    starts, lengths, bonus = _weighted_words(matches, bonuses)
    if not len(starts):
        return WordLattice(Lattice(emissions, chain, temperature), np.arange(4), origins, size)
    counted = next(count for count in _COUNTED_LENGTHS if count >= lengths.max())
    tags, follows = _counting_states(counted)
    previous_tags = np.append(tags, -1)  # The last row is the start.
    by_state = chain.transitions[previous_tags][:, tags]
    transitions = np.where(follows, by_state, np.float32(-np.inf))
    emissions = emissions.take(tags, axis=1)
    last_positions = np.searchsorted(origins, starts + lengths - 1)
    end_states = counted + lengths - 1
    emissions[last_positions, end_states] += bonus
    chain = Chain(np.ascontiguousarray(transitions), chain.finals[tags], chain.local_factors)
    return WordLattice(Lattice(emissions, chain, temperature), tags, origins, size)


def _weighted_words(matches: U32x2, bonuses: F32) -> tuple[I64, I64, F32]:
    """The start, length and bonus of each word that is favoured or barred."""
    favoured = matches[matches[:, FAVOURED_LENGTH] > 0].astype(np.int64)
    starts, lengths = favoured[:, START], favoured[:, FAVOURED_LENGTH]
    barring = matches[matches[:, NEVER_MASK] > 0].astype(np.int64)
    row, bit = np.nonzero(barring[:, NEVER_MASK, None] >> np.arange(limits.SOFT_WORD_LENGTH) & 1)
    bonus = np.append(bonuses[lengths], np.full(len(row), -_NEVER_PENALTY, np.float32))
    return np.append(starts, barring[row, START]), np.append(lengths, bit + 1), bonus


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
