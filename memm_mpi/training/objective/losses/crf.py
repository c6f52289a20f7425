"""The linear-chain conditional random field: loss = Σ over sentences of log Z - score(gold path).

Its gradient is the expected counts less the gold path's.
"""

from memm_mpi.arrays import U16, F32x2, F64x2, I64x2
from memm_mpi.kernels import inline
from memm_mpi.kernels.vector import load, store
from memm_mpi.training.objective.losses.forward_backward import backward, forward
from memm_mpi.training.objective.losses.loss import Loss, TransitionScores, Workspace
from memm_mpi.training.objective.losses.partial import constrain, keep_only_outline


@inline
def crf_loss(
    scores: F32x2,
    gold: U16,
    margin: float,
    transitions: TransitionScores,
    workspace: Workspace,
    tags: int,
    lanes: int,
) -> float:
    alphas = workspace.scratch
    loss = forward(scores, gold, margin, transitions, alphas, tags)
    backward(scores, gold, 1.0, transitions, alphas, workspace.transition_sums, tags)
    return loss


@inline
def partial_crf_loss(
    scores: F32x2,
    gold: U16,
    margin: float,
    transitions: TransitionScores,
    workspace: Workspace,
    tags: int,
    lanes: int,
) -> float:
    """Σ log Z - log Z', where Z' sums over only the paths that the labels allow."""
    alphas, sums = workspace.scratch, workspace.transition_sums
    constrained = workspace.constrained[: len(scores)]
    constrain(scores, gold, margin, constrained, tags)
    keep_only_outline(gold, len(scores))
    loss = 0.0
    for sign, lattice in (1.0, scores), (-1.0, constrained):
        loss += sign * forward(lattice, gold, 0.0, transitions, alphas, tags)
        backward(lattice, gold, sign, transitions, alphas, sums, tags)
    for at in range(0, scores.size, tags):
        store(scores, at, load(scores, at, tags) + load(constrained, at, tags))
    return loss


def _subtract_gold_transitions(
    loss: float, sums: F64x2, transitions: TransitionScores, gold_counts: I64x2
) -> tuple[float, F64x2]:
    gold_score = float((gold_counts * transitions.weights).sum())
    expected_counts = sums * transitions.factors
    return loss - gold_score, expected_counts - gold_counts


LOSS = Loss(crf_loss, partial_crf_loss, learns_transitions=True, finish=_subtract_gold_transitions)
