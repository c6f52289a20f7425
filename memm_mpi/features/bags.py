"""Bags: how ready-made attributes reach their rows.

A template has one value at each position. A token has a bag of any number of terms, each an
attribute with a real amount. So their one table has its row numbers by term.
"""

from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import F32, I64, U32
from memm_mpi.kernels import kernel


class Bags(NamedTuple):
    bounds: I64  # The bag at padded position i is `entries[bounds[i] : bounds[i + 1]]`.
    entries: U32  # Each is the number of a term.
    amounts: F32  # By term.

    @property
    def exist(self) -> bool:
        return len(self.bounds) > 0

    def entries_of(self, positions: slice) -> slice:
        """Without bags, each position counts as one entry."""
        if not self.exist:
            return positions
        return slice(self.bounds[positions.start], self.bounds[positions.stop])

    def uses(self) -> I64:
        """How many entries each term has."""
        counts = np.zeros(len(self.amounts), np.int64)
        _count(self.entries, counts)  # np.bincount would first copy them, at twice the width.
        return counts


@kernel
def _count(entries: U32, counts: I64) -> None:
    for i in range(len(entries)):
        counts[entries[i]] += 1


NO_BAGS = Bags(np.zeros(0, np.int64), np.zeros(0, np.uint32), np.zeros(0, np.float32))
