"""The maximum-entropy Markov model: loss = -Σ log p(y_i | x, y_{i-1}), where

p(y | x, y') is proportional to exp(scores[i, y] + transitions[y', y])
"""

import math

from memm_mpi.arrays import U16, F32x2, signed
from memm_mpi.features.padding import NO_TAG
from memm_mpi.kernels import inline
from memm_mpi.kernels.vector import exp, filled, largest, load, store, total
from memm_mpi.training.objective.losses.forward_backward import backward, forward
from memm_mpi.training.objective.losses.loss import (
    Loss,
    TransitionScores,
    Workspace,
    starts_sentence,
)
from memm_mpi.training.objective.losses.partial import constrain, keep_only_outline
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


@inline
def partial_memm_loss(
    scores: F32x2,
    gold: U16,
    margin: float,
    transitions: TransitionScores,
    workspace: Workspace,
    tags: int,
    lanes: int,
) -> float:
    """-Σ log Σ over the allowed paths of Π p(y_i | x, y_{i-1}).

    With each denominator taken off the tag that it depends on, that is a sum over a chain's paths.
    """
    alphas, sums, factors = workspace.scratch, workspace.transition_sums, transitions.factors
    constrained = workspace.constrained[: len(scores)]
    constrain(scores, gold, margin, constrained, tags)
    keep_only_outline(gold, len(scores))
    loss = _take_off_denominators(scores, gold, factors, constrained, tags)
    loss -= forward(constrained, gold, 0.0, transitions, alphas, tags)
    backward(constrained, gold, -1.0, transitions, alphas, sums, tags)
    _add_denominators_gradient(scores, gold, factors, constrained, sums, tags)
    for at in range(0, sums.size, tags):
        store(sums, at, load(sums, at, tags) * load(factors, at, tags))
    return loss


@inline
def _take_off_denominators(
    scores: F32x2, gold: U16, factors: F32x2, constrained: F32x2, tags: int
) -> float:
    """constrained[i - 1, y'] -= log Z(i, y'). Returns Σ log Z of the sentences' first tokens.

    Z(i, y') = Σ over y of exp(scores[i, y]) · factors[y', y], and `scores` becomes that exp.
    """
    loss = 0.0
    for i in range(len(scores)):
        if gold[i] == NO_TAG:
            continue
        score = load(scores, i * tags, tags)
        potential = exp(score - largest(score))
        store(scores, i * tags, potential)
        store(constrained, i * tags, load(constrained, i * tags, tags) - largest(score))
        if starts_sentence(gold, i):
            loss += math.log(total(potential * load(factors, tags * tags, tags)))
            continue
        for previous in range(tags):
            z = total(potential * load(factors, previous * tags, tags))
            constrained[i - 1, previous] -= math.log(z)
    return loss


@inline
def _add_denominators_gradient(
    potentials: F32x2, gold: U16, factors: F32x2, residuals: F32x2, sums: F32x2, tags: int
) -> None:
    """`residuals` is -q, the tags' probabilities among the allowed paths. `potentials` becomes

    d loss / d scores[i, y] = Σ over y' of q(y' at i - 1) · p(y | x, y') - q(y at i)

    `sums` · `factors` grows by the terms of that sum.
    """
    for i in range(len(potentials)):
        potential, residual = load(potentials, i * tags, tags), filled(0.0, tags)
        if gold[i] != NO_TAG:
            is_first = starts_sentence(gold, i)
            for previous in range(tags if is_first else 0, tags + 1 if is_first else tags):
                factor = load(factors, previous * tags, tags)
                q = 1.0 if is_first else -residuals[i - 1, previous]
                term = potential * (q / total(potential * factor))
                store(sums, previous * tags, load(sums, previous * tags, tags) + term)
                residual = residual + term * factor
        store(potentials, i * tags, residual + load(residuals, i * tags, tags))


# A MEMM learns from previous tags that are always right, and would lean on them too hard.
LOSS = Loss(memm_loss, partial_memm_loss, learns_transitions=True, transition_penalty=30)
