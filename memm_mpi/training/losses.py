"""The three losses. Each takes a block of scores, and leaves d loss / d scores in their place.

The gold tag's score is first lowered by `margin`, so that it must win by that much.
"""

import math
from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import U16, F32x2, signed
from memm_mpi.features.padding import NO_TAG
from memm_mpi.kernels import inline
from memm_mpi.kernels.vector import exp, filled, largest, load, one_hot, store, total

SPILL = 16  # Scores are exponentiated this many at a time, so their buffer needs as many spare.


class Arcs(NamedTuple):
    """Learned transitions, (previous, next). The extra last row is the sentence's start."""

    weights: F32x2
    factors: F32x2  # exp(weights)
    reversed_factors: F32x2  # The same, (next, previous), without the start.


@inline
def softmax_loss(
    scores: F32x2, gold: U16, margin: float, arcs: Arcs, flow: F32x2, tags: int, by_previous: bool
) -> float:
    """-Σ log p(y|x), where p(y|x) = exp(scores[y]) / Z, with the gradient p - one_hot(y).

    `by_previous` makes it a MEMM's -Σ log p(y|x, y'): the previous tag's weights join the scores,
    and their gradient is added to `flow`.
    """
    # Three short loops, not one long one: the processor then overlaps many positions.
    loss = 0.0
    for i in range(len(scores)):
        target = one_hot(gold[i], tags)
        score = load(scores, i * tags, tags) - target * margin
        if by_previous:
            score = score + load(arcs.weights, _previous(gold, i, tags) * tags, tags)
        score = score - largest(score)
        store(scores, i * tags, score)
        loss -= total(score * target)

    for at in range(0, len(scores) * tags, SPILL):
        store(scores, at, exp(load(scores, at, SPILL)))

    z_product = 1.0
    for i in range(len(scores)):
        if gold[i] == NO_TAG:
            store(scores, i * tags, filled(0.0, tags))
            continue
        unnormalised = load(scores, i * tags, tags)
        z = total(unnormalised)
        residual = unnormalised * (np.float32(1) / z) - one_hot(gold[i], tags)
        store(scores, i * tags, residual)
        if by_previous:
            at = _previous(gold, i, tags) * tags
            store(flow, at, load(flow, at, tags) + residual)
        z_product *= z  # One logarithm serves hundreds of positions.
        if z_product > 1e250:
            loss, z_product = loss + math.log(z_product), 1.0
    return loss + math.log(z_product)


@inline
def _previous(gold: U16, i: int, tags: int) -> int:
    return tags if i == 0 or gold[i - 1] == NO_TAG else signed(gold[i - 1])


@inline
def crf_loss(
    scores: F32x2, gold: U16, margin: float, arcs: Arcs, flow: F32x2, alphas: F32x2, tags: int
) -> float:
    """Σ over sentences of log Z - score(gold path), by forward-backward scaled at each position.

    `flow * arcs.factors` grows by the expected transition counts. The gold path's transitions are
    left to the caller, who has their counts.
    """
    loss = 0.0
    for i in range(len(scores)):
        if gold[i] == NO_TAG:
            continue
        target = one_hot(gold[i], tags)
        score = load(scores, i * tags, tags) - target * margin
        score = score - largest(score)
        if _previous(gold, i, tags) == tags:
            inflow = load(arcs.factors, tags * tags, tags)
        else:
            inflow, before = filled(0.0, tags), alphas[i - 1]
            for previous in range(tags):
                inflow = inflow + load(arcs.factors, previous * tags, tags) * before[previous]
        potential = exp(score)
        z = total(inflow * potential)
        potential = potential * (np.float32(1) / z)
        store(scores, i * tags, potential)
        store(alphas, i * tags, inflow * potential)
        loss += math.log(z) - total(score * target)

    beta = filled(1.0, tags)
    for i in range(len(scores) - 1, -1, -1):
        if gold[i] == NO_TAG:
            store(scores, i * tags, filled(0.0, tags))
            beta = filled(1.0, tags)
            continue
        onward = load(scores, i * tags, tags) * beta
        store(scores, i * tags, load(alphas, i * tags, tags) * beta - one_hot(gold[i], tags))
        if _previous(gold, i, tags) == tags:
            store(flow, tags * tags, load(flow, tags * tags, tags) + onward)
            continue
        store(alphas, i * tags, onward)  # This alpha is spent, and its row serves as scratch.
        beta, before, after = filled(0.0, tags), alphas[i - 1], alphas[i]
        for tag in range(tags):
            store(flow, tag * tags, load(flow, tag * tags, tags) + onward * before[tag])
            beta = beta + load(arcs.reversed_factors, tag * tags, tags) * after[tag]
    return loss
