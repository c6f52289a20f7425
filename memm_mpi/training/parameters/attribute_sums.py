"""Sums over the whole corpus of each attribute's amounts. They go by symbol, on every rank."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import F64, U16, U32, F64x2, U8x2, signed
from memm_mpi.dataset import Dataset
from memm_mpi.features.bags import Bags
from memm_mpi.kernels import kernel
from memm_mpi.parallel.communicator import Communicator

_TAGS_AT_ONCE = 8  # A byte of `observed`.


class Magnitudes(NamedTuple):
    occurrences: F64  # With an amount that is not zero.
    squares: F64  # Σ amount²


def measure_amounts(dataset: Dataset, comm: Communicator) -> Magnitudes:
    sums = np.zeros((2, dataset.schema.columns.symbol_count))
    for entries in _entries(dataset):
        _add_magnitudes(entries, sums)
    return Magnitudes(*comm.allreduce(sums.reshape(-1)).reshape(2, -1))


def frequent_pairs(dataset: Dataset, min_freq: float, comm: Communicator) -> U8x2:
    """A bit for each (symbol, tag) whose amounts sum to `min_freq` or more. Unseen, that is 0."""
    symbols, tags = dataset.schema.columns.symbol_count, len(dataset.schema.tags)
    bits = []
    for first in range(0, tags, _TAGS_AT_ONCE):
        sums = np.zeros((symbols, min(_TAGS_AT_ONCE, tags - first)))
        for entries in _entries(dataset):
            _add_by_tag(entries, first, sums)
        totals = comm.allreduce(sums.reshape(-1)).reshape(sums.shape)
        bits.append(np.packbits(totals >= min_freq, axis=1))
    return np.hstack(bits)


class _Entries(NamedTuple):
    symbols: U32  # By row number.
    row_numbers: U32
    bags: Bags
    tags: U16


def _entries(dataset: Dataset) -> Iterator[_Entries]:
    symbols = np.append(np.uint32(0), dataset.train.rows[0]["value"])
    for piece in dataset.train.pieces:
        yield _Entries(symbols, piece.row_numbers[0], piece.bags, piece.tags)


@kernel
def _add_magnitudes(entries: _Entries, sums: F64x2) -> None:
    for entry in range(len(entries.row_numbers)):
        symbol = entries.symbols[entries.row_numbers[entry]]
        amount = np.float64(entries.bags.amounts[entry])
        sums[0, symbol] += amount != 0
        sums[1, symbol] += amount * amount


@kernel
def _add_by_tag(entries: _Entries, first_tag: int, sums: F64x2) -> None:
    bounds, amounts = entries.bags
    for i in range(len(entries.tags)):
        tag = signed(entries.tags[i]) - first_tag
        if 0 <= tag < sums.shape[1]:
            for entry in range(bounds[i], bounds[i + 1]):
                sums[entries.symbols[entries.row_numbers[entry]], tag] += amounts[entry]
