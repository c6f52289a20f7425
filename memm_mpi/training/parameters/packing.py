"""Rows scattered through a vector, and their copy packed end to end."""

from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import F32, I64
from memm_mpi.kernels import inline, kernel
from memm_mpi.kernels.vector import load, prefetch, store

_LOOK_AHEAD = 24


class Runs(NamedTuple):
    """Stretches of a vector, one for each row."""

    starts: I64
    lengths: I64

    @classmethod
    def join(cls, parts: list["Runs"]) -> "Runs":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    @classmethod
    def of(cls, bounds: I64, rows: I64) -> "Runs":
        return cls(bounds[rows], bounds[rows + 1] - bounds[rows])

    def buffer(self) -> F32:
        return np.empty(self.lengths.sum(), np.float32)


@inline
def _fetch_ahead(vector: F32, runs: Runs, run: int) -> None:
    prefetch(vector, runs.starts[min(run + _LOOK_AHEAD, len(runs.starts) - 1)])


@kernel
def pack(vector: F32, runs: Runs, packed: F32) -> None:
    """packed = vector[runs], four numbers at a time and then the rest."""
    at = 0
    for run in range(len(runs.starts)):
        _fetch_ahead(vector, runs, run)
        start, length = runs.starts[run], runs.lengths[run]
        for i in range(0, length - 3, 4):
            store(packed, at + i, load(vector, start + i, 4))
        for i in range(length & ~3, length):
            packed[at + i] = vector[start + i]
        at += length


@kernel
def add_packed(vector: F32, runs: Runs, packed: F32) -> None:
    """vector[runs] += packed"""
    at = 0
    for run in range(len(runs.starts)):
        _fetch_ahead(vector, runs, run)
        start, length = runs.starts[run], runs.lengths[run]
        for i in range(0, length - 3, 4):
            store(vector, start + i, load(vector, start + i, 4) + load(packed, at + i, 4))
        for i in range(length & ~3, length):
            vector[start + i] += packed[at + i]
        at += length
