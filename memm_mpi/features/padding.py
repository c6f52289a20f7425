"""Sentences laid end to end, each with its own padding as far as any template can reach."""

import numpy as np

from memm_mpi.arrays import I64, Array, bounds_of

PAD = 0xFFFFFFFF  # The symbol past either end of a sentence, in every column.
NO_TAG = 0xFFFF


def padded_bounds(lengths: I64, radius: int) -> I64:
    """Where each sentence's leading padding starts and, last, the size of the whole."""
    return bounds_of(lengths + 2 * radius)


def padded_starts(lengths: I64, radius: int) -> I64:
    return padded_bounds(lengths, radius)[:-1] + radius


def token_mask(lengths: I64, radius: int) -> Array:
    """True at every position that is not padding."""
    runs = np.full((len(lengths), 3), radius)
    runs[:, 1] = lengths
    return np.repeat(np.tile([False, True, False], len(lengths)), runs.reshape(-1))
