"""The L2 penalty, ½ Σ penalty · x², and the preconditioner, which follows from it."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import F32, bounds_of
from memm_mpi.features.rows import Rows, from_full, is_sparse, row_sizes
from memm_mpi.kernels import kernel
from memm_mpi.threads import Threads
from memm_mpi.training.parameters.attribute_sums import Magnitudes
from memm_mpi.training.parameters.partition import Partition

# A weight's curvature is its penalty, plus p(1 - p) for each occurrence of its feature.
_USUAL_VARIANCE = 0.1
# Newton's method would divide by the curvature. Ours is only a guess, and this power does better.
_TRUST = 0.6
_LARGEST_SCALE = 1e6  # With no penalty, tiny amounts could call for weights past any limit.
_PATTERN_ROWS = 128  # Enough for a loop over them to run at full speed.


class _Stretch(NamedTuple):
    """Whole rows of one table, along which `factors` repeats."""

    span: slice
    factors: F32


class Regulariser:
    """Over the weights that this rank owns, so that each is penalised exactly once."""

    def __init__(
        self,
        partition: Partition,
        l2: float,
        factors: Sequence[Sequence[float]],
        anchoring: Sequence[float],
        threads: Threads,
    ) -> None:
        """`factors` multiply `l2`, by table and cell. So does 1 + anchoring[table] · row count."""
        owned, layout = partition.owned, partition.layout
        self._partition, self._threads, self._l2 = partition, threads, l2
        # `scale` is the root of a guess at the inverse Hessian's diagonal. Feature counts are
        # Zipfian, and so is the curvature: without it L-BFGS needs many times the iterations.
        self.scale = np.empty(owned.stop - owned.start, np.float32)
        parts = len(threads.ranges(len(self.scale)))

        def fill(table: int) -> list[_Stretch]:
            rows, first = partition.owned_rows[table], layout.spans[table].start - owned.start
            by_cell = np.array(factors[table], np.float32)
            by_pair = np.repeat(by_cell, layout.tag_count)
            sizes = row_sizes(rows, len(by_pair))
            bounds = first + bounds_of(sizes)
            occurrences = np.maximum(rows["count"], 1).astype(np.float32)
            stiffness = 1 + anchoring[table] * occurrences
            curvature = (l2 * by_cell).mean() * stiffness + _USUAL_VARIANCE * occurrences
            self.scale[first : bounds[-1]] = np.repeat(curvature ** (-_TRUST / 2), sizes)
            cuts = [len(rows) * part // parts for part in range(parts + 1)]
            return [
                _Stretch(
                    slice(bounds[start], bounds[stop]),
                    _pattern(rows[start:stop], by_pair, stiffness[start:stop]),
                )
                for start, stop in pairwise(cuts)
            ]

        by_table = threads.map(fill, range(len(partition.owned_rows)))
        self._by_thread = list(zip(*by_table, strict=True))

    def scale_by_amounts(self, magnitudes: Magnitudes) -> None:
        """Set the scale of attributes, whose curvature grows with the squares of their amounts.

        That part is no guess, and is trusted whole, so the unit of an amount makes no difference.
        What is damped is the curvature at amounts of 1, less as the penalty outweighs the data:

            scale² = curvature_at_one ^ (1 - trust) / curvature
        """
        rows = self._partition.owned_rows[0]
        occurrences, typical = (each[rows["value"][:, 0]] for each in magnitudes)
        squares = occurrences * typical**2
        curvature = self._l2 + _USUAL_VARIANCE * squares
        curvature[curvature == 0] = 1  # Its weights have no gradient.
        share_of_data = _USUAL_VARIANCE * squares / curvature
        curvature_at_one = self._l2 + _USUAL_VARIANCE * np.maximum(occurrences * share_of_data, 1)
        scale = np.sqrt(curvature_at_one ** (1 - _TRUST) / curvature).clip(max=_LARGEST_SCALE)
        by_weight = np.repeat(scale, row_sizes(rows, self._partition.layout.tag_count))
        self.scale[: len(by_weight)] = by_weight

    def start_gradient(self, x: F32, gradient: F32) -> float:
        """Set the gradient to the penalty's, which saves clearing it. Returns the penalty."""
        return self.sweep(_penalise, x, gradient)

    def sweep(self, function: Callable[..., float], *vectors: F32) -> float:
        """The sum of `function(repeating factors, l2, *vectors)` over stretches of the vectors."""

        def run(stretches: Sequence[_Stretch]) -> float:
            return sum(
                function(factors, self._l2, *(vector[span] for vector in vectors))
                for span, factors in stretches
                if span.stop > span.start
            )

        return sum(self._threads.map(run, self._by_thread), 0.0)


def _pattern(rows: Rows, by_pair: F32, stiffness: F32) -> F32:
    """Factors for the first weights of these rows, which the rest repeat."""
    if (stiffness != 1).any():
        return from_full(rows, np.outer(stiffness, by_pair))
    if is_sparse(rows) and np.ptp(by_pair):
        return from_full(rows, np.broadcast_to(by_pair, (len(rows), len(by_pair))))
    return np.tile(by_pair, _PATTERN_ROWS)


@kernel
def _penalise(factors: F32, l2: float, x: F32, gradient: F32) -> float:
    value, strength = 0.0, np.float32(l2)
    for start in range(0, len(x), len(factors)):
        span = slice(start, start + len(factors))
        weights, slopes = x[span], gradient[span]
        for i in range(len(weights)):
            slopes[i] = strength * factors[i] * weights[i]
            value += slopes[i] * weights[i]
    return value / 2
