"""Float64 sums for the gradient of common features, since a long float32 sum loses digits.

Each such weight is drained about once in `COMMON` of its own terms. So the work is in proportion
to the text, however many features a large corpus makes common.
"""

from typing import NamedTuple, Self

import numpy as np

from memm_mpi.arrays import F32, F64, I64
from memm_mpi.kernels import inline

COMMON = 1 << 10  # Occurrences that make a feature common.
_TICK = 1 << 12  # Positions.
_TIERS = 48


class Tiers(NamedTuple):
    """Common weights, the commonest first. Tier t is drained every 2^t ticks."""

    weights: I64
    stops: I64  # Of each tier in `weights`.

    @classmethod
    def of(cls, weights: I64, counts: I64, positions: int) -> Self:
        """`counts` says how often each weight's feature occurs in so many positions."""
        ticks_to_fill = COMMON * positions // (_TICK * counts)
        tiers = np.maximum(np.frexp(ticks_to_fill)[1] - 1, 0)
        stops = np.cumsum(np.bincount(tiers, minlength=_TIERS))
        return cls(weights[np.lexsort([weights, tiers])], stops)


@inline
def drain_due(tiers: Tiers, before: int, after: int, gradient: F32, sums: F64) -> None:
    """Drain the tiers that fell due as the count of positions went from `before` to `after`."""
    due, changed_bits = 0, (before // _TICK) ^ (after // _TICK)
    for tier in range(_TIERS):
        if changed_bits >> tier == 0:
            break
        due = tiers.stops[tier]
    for i in range(due):
        sums[i] += gradient[tiers.weights[i]]
        gradient[tiers.weights[i]] = 0
