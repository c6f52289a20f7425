"""Bags: how ready-made attributes reach their rows.

A template has one value at each position. A token has any number of attributes, each with a real
amount. So their one table has its row numbers by entry, and a position's bag is a run of entries.
"""

from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import F32, I64


class Bags(NamedTuple):
    bounds: I64  # Padded position i has the entries `bounds[i] : bounds[i + 1]`.
    amounts: F32  # By entry.

    @property
    def exist(self) -> bool:
        return len(self.bounds) > 0

    def entries_of(self, positions: slice) -> slice:
        """Where the row numbers of these positions lie. Without bags, that is by position."""
        if not self.exist:
            return positions
        return slice(self.bounds[positions.start], self.bounds[positions.stop])


NO_BAGS = Bags(np.zeros(0, np.int64), np.zeros(0, np.float32))
