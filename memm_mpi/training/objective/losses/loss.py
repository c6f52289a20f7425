"""What a loss is given, and what it must provide."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import U16, F32x2, F64x2, I64x2
from memm_mpi.features.padding import NO_TAG
from memm_mpi.kernels import inline


class TransitionScores(NamedTuple):
    """Learned transitions, (previous, next). The extra last row is the sentence's start."""

    weights: F32x2
    factors: F32x2  # exp(weights)
    reversed_factors: F32x2  # The same, (next, previous), without the start.

    @classmethod
    def of(cls, weights: F32x2) -> "TransitionScores":
        with np.errstate(over="ignore"):  # After too long a step, which will be taken back.
            factors = np.exp(weights)
        return cls(weights, factors, factors[:-1].T.copy())


class Workspace(NamedTuple):
    """One thread's arrays for a loss to write in."""

    transition_sums: F32x2  # (previous, next): from zero in each block, then totalled.
    scratch: F32x2  # At least a row larger than the scores.
    constrained: F32x2  # For the scores that partial labels allow.


BlockLoss = Callable[[F32x2, U16, float, TransitionScores, Workspace, int, int], float]


def sums_are_the_gradient(
    loss: float, sums: F64x2, transitions: TransitionScores, gold_counts: I64x2
) -> tuple[float, F64x2]:
    return loss, sums


@dataclass(frozen=True)
class Loss:
    """A model type's negative log likelihood.

    `of_block(scores, gold, margin, transitions, workspace, tags, lanes)` is `@inline`. It takes the
    emission scores of whole sentences, (position, tag), returns their loss, and leaves
    d loss / d scores in their place. `gold` is NO_TAG between sentences. The gold tag's score is
    first lowered by `margin`, so that it must win by that much.

    `of_partial_block` is the same for a block with partial labels. The margin lowers every tag that
    a label allows. It may overwrite `gold`, and its transitions are not among `gold_counts`.

    `finish(loss, sums, transitions, gold_counts)` takes the totals over all blocks, and how often
    each transition is in the gold paths. It returns the whole loss and d loss / d transitions.
    """

    of_block: BlockLoss
    of_partial_block: BlockLoss
    learns_transitions: bool
    transition_penalty: float = 1  # Times the L2 penalty.
    finish: Callable[[float, F64x2, TransitionScores, I64x2], tuple[float, F64x2]] = (
        sums_are_the_gradient
    )


@inline
def starts_sentence(gold: U16, i: int) -> bool:
    return i == 0 or gold[i - 1] == NO_TAG
