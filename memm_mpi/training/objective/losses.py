"""The three losses. Each takes a block of scores, and leaves d loss / d scores in their place.

The gold tag's score is first lowered by `margin`, so that it must win by that much.
"""

import math
from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import U16, F32x2, signed
from memm_mpi.features.padding import NO_TAG
from memm_mpi.kernels import inline
from memm_mpi.kernels.vector import (
    exp,
    filled,
    largest,
    largest_of_each,
    load,
    maximum,
    one_hot,
    product,
    store,
    total,
    total_of_each,
)

SPILL = 3  # Positions. `new_scores` leaves room for four.
_Z_PER_LOG = 15  # Each Z is at most 256, so a float32 holds the product of this many.


class Arcs(NamedTuple):
    """Learned transitions, (previous, next). The extra last row is the sentence's start."""

    weights: F32x2
    factors: F32x2  # exp(weights)
    reversed_factors: F32x2  # The same, (next, previous), without the start.


def lanes_for(tags: int) -> int:
    """Few tags would leave most of a vector idle, so it then holds four positions."""
    return (1 + SPILL) * tags if tags in (2, 4) else tags


@inline
def softmax_loss(scores: F32x2, gold: U16, margin: float, tags: int, lanes: int) -> float:
    """-Σ log p(y|x), where p(y|x) = exp(scores[y]) / Z, with the gradient p - one_hot(y).

    The last vector may reach `SPILL` positions past `scores`. There `gold` must hold NO_TAG.
    """
    loss, step = 0.0, lanes // tags
    for first in range(0, len(scores), _Z_PER_LOG * step):
        gold_scores, z_products = filled(0.0, lanes), filled(1.0, lanes)
        for i in range(first, min(first + _Z_PER_LOG * step, len(scores)), step):
            target = one_hot(gold, i, tags, lanes)
            score = load(scores, i * tags, lanes) - target * margin
            score = score - largest_of_each(score, tags)
            unnormalised = exp(score)
            z, is_token = total_of_each(unnormalised, tags), total_of_each(target, tags)
            store(scores, i * tags, unnormalised * is_token / z - target)
            gold_scores = gold_scores + score * target
            z_products = z_products * maximum(z * target, filled(1.0, lanes))
        loss += math.log(product(z_products)) - total(gold_scores)
    return loss


@inline
def memm_loss(
    scores: F32x2, gold: U16, margin: float, arcs: Arcs, flow: F32x2, tags: int, lanes: int
) -> float:
    """-Σ log p(y|x, y'). The previous tag's weights join the scores; `flow` gets their gradient."""
    for i in range(len(scores)):
        at = _previous(gold, i, tags) * tags
        store(scores, i * tags, load(scores, i * tags, tags) + load(arcs.weights, at, tags))
    loss = softmax_loss(scores, gold, margin, tags, lanes)
    for i in range(len(scores)):
        at = _previous(gold, i, tags) * tags
        store(flow, at, load(flow, at, tags) + load(scores, i * tags, tags))
    return loss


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
        target = one_hot(gold, i, tags, tags)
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
        store(scores, i * tags, load(alphas, i * tags, tags) * beta - one_hot(gold, i, tags, tags))
        if _previous(gold, i, tags) == tags:
            store(flow, tags * tags, load(flow, tags * tags, tags) + onward)
            continue
        store(alphas, i * tags, onward)  # This alpha is spent, and its row serves as scratch.
        beta, before, after = filled(0.0, tags), alphas[i - 1], alphas[i]
        for tag in range(tags):
            store(flow, tag * tags, load(flow, tag * tags, tags) + onward * before[tag])
            beta = beta + load(arcs.reversed_factors, tag * tags, tags) * after[tag]
    return loss
