"""Each position on its own: loss = -Σ log p(y_i | x), a softmax of the emission scores."""

import math

from memm_mpi.arrays import U16, F32x2
from memm_mpi.corpus.labels import UNKNOWN
from memm_mpi.features.padding import NO_TAG
from memm_mpi.kernels import inline
from memm_mpi.kernels.vector import exp, filled, largest, load, store, total
from memm_mpi.training.objective.losses.loss import Loss, TransitionScores, Workspace
from memm_mpi.training.objective.losses.partial import constrain
from memm_mpi.training.objective.losses.softmax import softmax_loss


@inline
def factored_loss(
    scores: F32x2,
    gold: U16,
    margin: float,
    transitions: TransitionScores,
    workspace: Workspace,
    tags: int,
    lanes: int,
) -> float:
    return softmax_loss(scores, gold, margin, tags, lanes)


@inline
def partial_factored_loss(
    scores: F32x2,
    gold: U16,
    margin: float,
    transitions: TransitionScores,
    workspace: Workspace,
    tags: int,
    lanes: int,
) -> float:
    """Σ log Z - log Z', where Z' sums over only the allowed tags. The gradient is p - p'."""
    constrain(scores, gold, margin, workspace.constrained, tags)
    loss = 0.0
    for i in range(len(scores)):
        if gold[i] == NO_TAG or gold[i] == UNKNOWN:
            store(scores, i * tags, filled(0.0, tags))
            continue
        free, allowed = load(scores, i * tags, tags), load(workspace.constrained, i * tags, tags)
        # Each sum has its own shift: the allowed tags may be far below the best.
        shortfall = largest(free) - largest(allowed)
        free, allowed = exp(free - largest(free)), exp(allowed - largest(allowed))
        store(scores, i * tags, free / total(free) - allowed / total(allowed))
        loss += math.log(total(free) / total(allowed)) + shortfall
    return loss


LOSS = Loss(factored_loss, partial_factored_loss, learns_transitions=False)
