"""One sentence's lattice, for when more is wanted than its best path."""

import heapq
import math
from dataclasses import dataclass, field

import numpy as np

from memm_mpi import limits
from memm_mpi.arrays import F64, I64, U16, Array, F32x2, F64x2, bounds_of, expand_runs
from memm_mpi.errors import InputError
from memm_mpi.kernels import Fixed, kernel
from memm_mpi.lattice.chain import Chain
from memm_mpi.lattice.viterbi import trace_back, viterbi


@dataclass
class Lattice:
    """p(path) is proportional to exp(its score / temperature), over the legal paths."""

    scores: F32x2  # Emissions by (position, state), already normalised if the model is a MEMM.
    chain: Chain
    temperature: float
    _memo: tuple[F64x2, F64x2] | None = field(default=None, init=False)

    def best_paths(self, count: int = 1) -> list[U16]:
        """The `count` best, or all if there are fewer.

        Each further path follows an earlier one back from the end, turns off it at one position,
        and takes the best way from there to the start. What a turn costs is plain from `best`.
        """
        size, states = self.scores.shape
        check_nbest(count, size)
        best, path = self.scores.copy(), np.empty(size, np.uint16)
        _viterbi(best, self.chain, path, states)
        paths, shortfall, last_turn = [path], 0.0, size
        turns: list[tuple[float, int, int, int]] = []  # (shortfall, parent path, position, state)
        while size and len(paths) < count:
            onward = np.vstack([self.chain.transitions[:-1, path[1:]].T, self.chain.finals])
            through = (best + onward)[:last_turn]
            taken = np.arange(last_turn), path[:last_turn]
            costs = through[taken][:, None] - through
            costs[taken] = np.inf
            for turn in _smallest(costs.reshape(-1), count - len(paths)):
                position, state = divmod(int(turn), states)
                entry = shortfall + float(costs[position, state]), len(paths) - 1, position, state
                heapq.heappush(turns, entry)
            if not turns:
                break
            shortfall, parent, last_turn, state = heapq.heappop(turns)
            path = paths[parent].copy()
            path[last_turn] = state
            _trace_back(best, self.chain, path, last_turn)
            paths.append(path)
        return paths

    def probability(self, path: U16) -> float:
        starts, lengths = np.array([0]), np.array([len(path)])
        return float(self.span_probabilities(starts, lengths, path)[0]) if len(path) else 1.0

    def span_probabilities(self, starts: I64, lengths: I64, states: U16) -> F64:
        """For each span, the probability that it has its states, which are given end to end."""
        if not len(starts):
            return np.zeros(0)
        forward, backward = self.sums
        bounds = bounds_of(lengths)
        first, last = bounds[:-1], bounds[1:] - 1
        steps = self.scores[expand_runs(starts, lengths), states].astype(np.float64)
        steps[1:] += self.chain.transitions[states[:-1], states[1:]]
        steps[first] = 0
        inside = np.add.reduceat(steps, first) / self.temperature
        # p = (all paths into the span) · (the path inside it) · (all paths on from it) / Z
        into, onward = forward[starts, states[first]], backward[starts + lengths - 1, states[last]]
        return self.share(into + inside + onward)

    def marginals(self) -> F64x2:
        """The probability of each state at each position."""
        if not len(self.scores):
            return np.zeros(self.scores.shape)
        return self.share(np.add(*self.sums))

    def share(self, log_sums: Array) -> Array:
        """Sums over some paths, as shares of Z."""
        forward, backward = self.sums
        log_z = np.logaddexp.reduce(forward[0] + backward[0])
        return np.exp(np.minimum(log_sums - log_z, 0))

    @property
    def sums(self) -> tuple[F64x2, F64x2]:
        # Not a cached_property: its lock, held while a kernel compiles, would outlive a fork.
        self._memo = self._memo or self._forward_backward()
        return self._memo

    def _forward_backward(self) -> tuple[F64x2, F64x2]:
        """Log sums over the paths up to and including each state, and over those on from it."""
        emissions = self.scores.astype(np.float64) / self.temperature
        transitions = self.chain.transitions.astype(np.float64) / self.temperature
        finals = self.chain.finals.astype(np.float64)
        forward, backward = np.empty_like(emissions), np.empty_like(emissions)
        _sum_paths(emissions, transitions[-1], transitions[:-1], forward)
        _sum_paths(emissions[::-1].copy(), finals, transitions[:-1].T.copy(), backward)
        return forward + emissions, backward[::-1]


def check_nbest(count: int, length: int = 0) -> None:
    if not (isinstance(count, int | np.integer) and 1 <= count <= limits.NBEST):
        raise InputError(f"n-best takes an n from 1 to {limits.NBEST:,}, not {count!r}")
    if count * length > limits.NBEST_CHARACTERS:
        raise InputError(f"n times the text's length may be at most {limits.NBEST_CHARACTERS:,}")


def _smallest(costs: F64, count: int) -> I64:
    finite = np.flatnonzero(costs < np.inf)
    if len(finite) <= count:
        return finite
    return finite[np.argpartition(costs[finite], count)[:count]]


@kernel
def _viterbi(emissions: F32x2, chain: Chain, path: U16, states: Fixed) -> None:
    viterbi(emissions, chain, path, states)


@kernel
def _trace_back(best: F32x2, chain: Chain, path: U16, position: int) -> None:
    trace_back(best, chain, path, position, best.shape[1])


@kernel
def _sum_paths(emissions: F64x2, first: F64, transitions: F64x2, incoming: F64x2) -> None:
    """The forward recurrence, in logs:

    incoming[i, y] = log Σ over y' of exp(
        incoming[i - 1, y'] + emissions[i - 1, y'] + transitions[y', y])
    """
    size, states = emissions.shape
    for state in range(states):
        incoming[0, state] = first[state]
    for i in range(1, size):
        for state in range(states):
            # Each sum has its own scale: a rule may forbid all but paths far below the best.
            top, total = -np.inf, 0.0
            for previous in range(states):
                so_far = incoming[i - 1, previous] + emissions[i - 1, previous]
                term = so_far + transitions[previous, state]
                if term > top:
                    top, total = term, total * math.exp(top - term) + 1
                elif term > -np.inf:
                    total += math.exp(term - top)
            incoming[i, state] = top + math.log(total)
