"""The hash that format version 1 sorts by. It is part of that format: never change it.

It decides the order of a checkpoint's weights, and which rare words each fold is denied. The hash
in `hashing` decides nothing that outlives a process, and is free to be tuned.
"""

import numpy as np

from memm_mpi.kernels import inline

_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


@inline
def frozen_extend(key: np.uint64, symbol: np.uint32) -> np.uint64:
    """Keys start at 0. This works on arrays too."""
    return ((key ^ (key >> _HALF)) + np.uint64(symbol) + np.uint64(1)) * _MULTIPLIER
