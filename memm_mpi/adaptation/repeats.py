"""The runs of Han characters that recur in a text, and what can be measured about each."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import F64, I64, U32, I64x2
from memm_mpi.decoding.word_lattice import WordLattice
from memm_mpi.features.characters import CLASSES, class_table
from memm_mpi.features.hashing import distinct, keys_of

_LONGEST_RUN = 6
_LEAST_USES = 3
_LEAST_APART = 0.1  # The mean probability of cuts at both ends, below which a run is no word.
_LEAST_PROBABILITY = 1e-6
_HAN = [CLASSES.index(name) for name in ("han", "numeral", "date")]


class Repeats(NamedTuple):
    """Runs of one length."""

    length: int
    starts: I64  # Where each first stands.
    uses: I64
    probability: F64  # The model's, that the run is a word: the mean over its uses.
    cohesion: F64  # At its weakest split, the share of the rarer part's uses that are in the run.
    independence: F64  # The share of its uses without its commonest neighbour, plus one use.


class _Runs(NamedTuple):
    numbers: U32  # By position, of the run that starts there, or 0.
    firsts: I64  # By number,
    uses: I64  # and likewise.

    def uses_at(self, starts: I64) -> I64:
        return self.uses[self.numbers[starts]]


def find_repeats(codes: U32, lattice: WordLattice) -> Iterator[Repeats]:
    """Those of each length that the model sometimes sets apart. The text ends in a line end."""
    runs, cuts = _number_runs(codes), lattice.cut_probabilities()
    for length in range(2, _LONGEST_RUN + 1):
        numbers, firsts, uses = runs[length]
        places = np.flatnonzero((uses >= _LEAST_USES)[numbers])
        apart = np.bincount(numbers[places], cuts[places] * cuts[places + length], len(uses))
        is_kept = apart > _LEAST_APART * uses
        places = places[is_kept[numbers[places]]]
        chances = lattice.probabilities(places, places + length)
        as_a_word = np.bincount(numbers[places], chances, len(uses))[is_kept]
        starts, uses = firsts[is_kept], uses[is_kept]
        yield Repeats(
            length,
            starts,
            uses,
            probability=np.maximum(as_a_word / uses, _LEAST_PROBABILITY),
            cohesion=uses / _uses_of_rarer_part(runs, starts, length).max(axis=0),
            independence=1 - (_uses_with_a_neighbour(runs, length)[is_kept] - 1) / uses,
        )


def _number_runs(codes: U32) -> dict[int, _Runs]:
    """By length. Only a run that recurs is extended, so the long ones cost little."""
    is_han = np.isin(np.arange(len(CLASSES)), _HAN)[class_table()[codes]]
    runs, places = {}, np.flatnonzero(is_han)
    numbers = np.zeros(len(codes), np.uint32)
    for length in range(1, _LONGEST_RUN + 2):
        prefixes, last_codes = numbers[places], codes[places + length - 1]
        found = distinct(keys_of(np.array([prefixes, last_codes]).T))
        numbers = np.zeros(len(codes), np.uint32)
        numbers[places] = found.numbers
        uses = np.append(0, found.counts)
        runs[length] = _Runs(numbers, np.append(0, places[found.firsts]), uses)
        places = places[(uses[found.numbers] > 1) & is_han[places + length]]
    return runs


def _uses_of_rarer_part(runs: dict[int, _Runs], starts: I64, length: int) -> I64x2:
    """By (split, run)."""
    heads = [runs[split].uses_at(starts) for split in range(1, length)]
    tails = [runs[length - split].uses_at(starts + split) for split in range(1, length)]
    return np.minimum(heads, tails)


def _uses_with_a_neighbour(runs: dict[int, _Runs], length: int) -> I64:
    """For each run, the most uses that it has with any one character before or after it."""
    longer, most = runs[length + 1], np.ones_like(runs[length].uses)
    for offset in (0, 1):
        np.maximum.at(most, runs[length].numbers[longer.firsts[1:] + offset], longer.uses[1:])
    return most
