"""A head start for L-BFGS: a few passes of AdaGrad over batches (Duchi, Hazan and Singer 2011).

All ranks and threads work on one batch and then take one step, so the layout changes only rounding.
"""

import numpy as np

from memm_mpi.arrays import F32
from memm_mpi.features.templates import TemplateSet
from memm_mpi.kernels import Fixed, kernel
from memm_mpi.training.objective.batches import BATCHES
from memm_mpi.training.objective.objective import Objective

_PASSES = 2
_RATE = 0.5
_FIRST_SQUARE = 2.0  # Keeps a feature that was seen once from taking a whole step.
# The share of the objective that the next step may expect to gain.
REACH = 0.03
# Near the minimum, counts say less about curvature. The preconditioner is put to this power.
POWER = 0.75


def descend(objective: Objective, templates: TemplateSet) -> None:
    """Move `x` from zero to near the minimum."""
    parameters = objective.parameters
    x, gradient = parameters.x, parameters.owned_gradient
    squares = np.full(len(x), _FIRST_SQUARE, np.float32)
    gradient[:] = 0
    for batch in [*range(BATCHES)] * _PASSES:
        objective.add_batch_gradient(batch)
        objective.regulariser.sweep(_step, x, gradient, squares)
    layout = parameters.partition.layout
    if layout.is_sparse:  # A tag with no weight could not move with the rest of its cell.
        return
    for span in layout.spans[: len(templates.tables)]:  # The owned rows, but no transitions.
        _centre(parameters.weights[span], layout.tag_count)


@kernel
def _step(factors: F32, l2: float, x: F32, gradient: F32, squares: F32) -> float:
    """Minimise gradient·x + the batch's share of the penalty + ½ stiffness · (the move)².

    A template that is penalised lightly is one to be trusted, and takes longer steps.
    """
    share, rate = np.float32(l2 / BATCHES), np.float32(_RATE)
    for start in range(0, len(x), len(factors)):
        span = slice(start, start + len(factors))
        weights, slopes, sums = x[span], gradient[span], squares[span]
        for i in range(len(weights)):
            sums[i] += slopes[i] * slopes[i]
            stiffness = np.sqrt(sums[i] * factors[i])
            weights[i] = (stiffness * weights[i] - rate * slopes[i]) / (
                stiffness + rate * share * factors[i]
            )
            slopes[i] = 0
    return 0.0


@kernel
def _centre(weights: F32, tags: Fixed) -> None:
    """Take off each cell's mean. It only adds to the penalty, and L-BFGS is slow to shed it."""
    for start in range(0, len(weights), tags):
        cell, total = weights[start : start + tags], np.float32(0)
        for tag in range(tags):
            total += cell[tag]
        for tag in range(tags):
            cell[tag] -= total / np.float32(tags)
