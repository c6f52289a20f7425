"""Sums over the whole corpus of each attribute's amounts. They go by symbol, on every rank."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import F64, U16, U32, F64x2, U8x2, signed
from memm_mpi.dataset import Dataset
from memm_mpi.features.bags import Bags
from memm_mpi.features.examples import ExamplePiece
from memm_mpi.kernels import kernel
from memm_mpi.parallel.communicator import Communicator

_TAGS_AT_ONCE = 8  # A byte of `observed`.
_ROUNDING = 2.0**-23  # Amounts are float32, in which ten times 0.7 falls short of 7.


class Magnitudes(NamedTuple):
    occurrences: F64  # With an amount that is not zero.
    typical: F64  # The size of those amounts.


def measure_amounts(dataset: Dataset, comm: Communicator) -> Magnitudes:
    """The typical size is (the mean of |amount|^¼)⁴.

    A huge amount is soon tagged with certainty, and then adds no curvature. It would swamp a mean
    of squares, and the attribute's weights would hardly move.
    """
    sums = np.zeros((2, dataset.schema.columns.symbol_count))
    for symbols, piece in _with_symbols(dataset):
        _add_magnitudes(symbols, piece.bags, sums)
    occurrences, roots = comm.allreduce(sums.reshape(-1)).reshape(2, -1)
    return Magnitudes(occurrences, (roots / np.maximum(occurrences, 1)) ** 4)


def frequent_pairs(dataset: Dataset, min_freq: float, comm: Communicator) -> U8x2:
    """A bit for each (symbol, tag) whose amounts sum to `min_freq` or more. Unseen, that is 0."""
    symbols, tags = dataset.schema.columns.symbol_count, len(dataset.schema.tags)
    has_negatives = any((piece.bags.amounts < 0).any() for piece in dataset.train.pieces)
    if min_freq <= 0 and not any(comm.allgather(has_negatives)):
        return np.tile(np.packbits(np.ones(tags, bool)), (symbols, 1))
    least, bits = min_freq - _ROUNDING * abs(min_freq), []
    for first in range(0, tags, _TAGS_AT_ONCE):
        sums = np.zeros((symbols, min(_TAGS_AT_ONCE, tags - first)))
        for by_term, piece in _with_symbols(dataset):
            _add_by_tag(by_term, piece.bags, piece.tags, first, sums)
        totals = comm.allreduce(sums.reshape(-1)).reshape(sums.shape)
        bits.append(np.packbits(totals >= least, axis=1))
    return np.hstack(bits)


def _with_symbols(dataset: Dataset) -> Iterator[tuple[U32, ExamplePiece]]:
    """Each piece, after the symbols of its terms."""
    symbols = dataset.train.rows[0]["value"][:, 0]
    return ((symbols[piece.row_numbers[0] - 1], piece) for piece in dataset.train.pieces)


@kernel
def _add_magnitudes(symbols: U32, bags: Bags, sums: F64x2) -> None:
    for entry in range(len(bags.entries)):
        term = bags.entries[entry]
        amount = np.float64(bags.amounts[term])
        sums[0, symbols[term]] += amount != 0
        sums[1, symbols[term]] += np.sqrt(np.sqrt(abs(amount)))


@kernel
def _add_by_tag(symbols: U32, bags: Bags, tags: U16, first_tag: int, sums: F64x2) -> None:
    for i in range(len(tags)):
        tag = signed(tags[i]) - first_tag
        if 0 <= tag < sums.shape[1]:
            for entry in range(bags.bounds[i], bags.bounds[i + 1]):
                term = bags.entries[entry]
                sums[symbols[term], tag] += bags.amounts[term]
