"""The L2 penalty, ½ Σ penalty · x², and the preconditioner, which follows from it."""

from collections.abc import Sequence

import numpy as np

from memm_mpi.arrays import F32
from memm_mpi.features.rows import from_full, row_sizes
from memm_mpi.kernels import kernel
from memm_mpi.threads import Threads
from memm_mpi.training.parameters.partition import Partition

# A weight's curvature is its penalty, plus p(1 - p) for each occurrence of its feature.
_USUAL_VARIANCE = 0.1
# Newton's method would divide by the curvature. Ours is only a guess, and this power does better.
_TRUST = 0.6


class Regulariser:
    """Over the weights that this rank owns, so that each is penalised exactly once."""

    def __init__(
        self, partition: Partition, l2: float, factors: Sequence[Sequence[float]], threads: Threads
    ) -> None:
        """`factors` multiply `l2`, by table and cell."""
        owned, layout = partition.owned, partition.layout
        self._threads = threads
        # `scale` is the root of a guess at the inverse Hessian's diagonal. Feature counts are
        # Zipfian, and so is the curvature: without it L-BFGS needs many times the iterations.
        self.penalty, self.scale = np.empty((2, owned.stop - owned.start), np.float32)

        def fill(table: int) -> None:
            rows, span = partition.owned_rows[table], layout.spans[table]
            span = slice(span.start - owned.start, span.stop - owned.start)
            by_cell = l2 * np.array(factors[table], np.float32)
            by_pair = np.repeat(by_cell, layout.tag_count)
            self.penalty[span] = from_full(
                rows, np.broadcast_to(by_pair, (len(rows), len(by_pair)))
            )
            occurrences = np.maximum(rows["count"], 1).astype(np.float32)
            curvature = by_cell.mean() + _USUAL_VARIANCE * occurrences
            self.scale[span] = np.repeat(curvature ** (-_TRUST / 2), row_sizes(rows, len(by_pair)))

        threads.map(fill, range(len(partition.owned_rows)))

    def start_gradient(self, x: F32, gradient: F32) -> float:
        """Set the gradient to the penalty's, which saves clearing it. Returns the penalty."""

        def penalise(span: tuple[int, int]) -> float:
            part = slice(*span)
            return _penalise(x[part], self.penalty[part], gradient[part])

        return sum(self._threads.map(penalise, self._threads.ranges(len(x))))


@kernel
def _penalise(x: F32, penalty: F32, gradient: F32) -> float:
    value = 0.0
    for i in range(len(x)):
        gradient[i] = penalty[i] * x[i]
        value += gradient[i] * x[i]
    return value / 2
