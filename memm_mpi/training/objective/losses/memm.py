"""The maximum-entropy Markov model: loss = -Σ log p(y_i | x, y_{i-1}), where

p(y | x, y') is proportional to exp(scores[i, y] + transitions[y', y])
"""

from memm_mpi.arrays import U16, F32x2, signed
from memm_mpi.kernels import inline
from memm_mpi.kernels.vector import load, store
from memm_mpi.training.objective.losses.loss import (
    Loss,
    TransitionScores,
    Workspace,
    starts_sentence,
)
from memm_mpi.training.objective.losses.softmax import softmax_loss


@inline
def memm_loss(
    scores: F32x2,
    gold: U16,
    margin: float,
    transitions: TransitionScores,
    workspace: Workspace,
    tags: int,
    lanes: int,
) -> float:
    # scores[i, y] += transitions[gold[i - 1], y]
    for i in range(len(scores)):
        from_previous = load(transitions.weights, _previous_tag(gold, i, tags) * tags, tags)
        store(scores, i * tags, load(scores, i * tags, tags) + from_previous)
    loss = softmax_loss(scores, gold, margin, tags, lanes)
    # d loss / d transitions[gold[i - 1], y] += d loss / d scores[i, y]
    sums = workspace.transition_sums
    for i in range(len(scores)):
        at = _previous_tag(gold, i, tags) * tags
        store(sums, at, load(sums, at, tags) + load(scores, i * tags, tags))
    return loss


@inline
def _previous_tag(gold: U16, i: int, tags: int) -> int:
    return tags if starts_sentence(gold, i) else signed(gold[i - 1])


# A MEMM learns from previous tags that are always right, and would lean on them too hard.
LOSS = Loss(memm_loss, learns_transitions=True, transition_penalty=30)
