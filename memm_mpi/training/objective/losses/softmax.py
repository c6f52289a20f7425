"""The softmax over each position's tags, for losses that normalise locally."""

import math

from memm_mpi.arrays import U16, F32x2
from memm_mpi.kernels import inline
from memm_mpi.kernels.vector import (
    exp,
    filled,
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
        # Σ log Z = log Π Z, which saves most of the logarithms.
        gold_scores, z_products = filled(0.0, lanes), filled(1.0, lanes)
        for i in range(first, min(first + _Z_PER_LOG * step, len(scores)), step):
            target = one_hot(gold, i, tags, lanes)
            score = load(scores, i * tags, lanes) - target * margin
            score = score - largest_of_each(score, tags)
            unnormalised = exp(score)
            z = total_of_each(unnormalised, tags)
            is_token = total_of_each(target, tags)
            store(scores, i * tags, unnormalised * is_token / z - target)
            gold_scores = gold_scores + score * target
            # Z is at least 1, so this takes it once, in the gold tag's lane.
            z_products = z_products * maximum(z * target, filled(1.0, lanes))
        loss += math.log(product(z_products)) - total(gold_scores)
    return loss
