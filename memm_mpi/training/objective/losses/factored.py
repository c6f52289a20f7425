"""Each position on its own: loss = -Σ log p(y_i | x), a softmax of the emission scores."""

from memm_mpi.arrays import U16, F32x2
from memm_mpi.kernels import inline
from memm_mpi.training.objective.losses.loss import Loss, TransitionScores, Workspace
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


LOSS = Loss(factored_loss, learns_transitions=False)
