"""A model's transitions as a chain."""

import math
from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import F32, Array, F32x2
from memm_mpi.kernels import inline
from memm_mpi.kernels.vector import exp, filled, largest, load, store

_LARGEST_EXPONENT = 20


class Chain(NamedTuple):
    transitions: F32x2  # (previous, next). The extra last row is the sentence's start.
    finals: F32
    # exp(weights[previous, next]), transposed, if the model normalises by previous tag. Or empty.
    local_factors: F32x2


def make_chain(model_type: str, scores: F32x2, legal: Array) -> Chain:
    if model_type == "memm":
        # A row's constant cancels in p(y|x, y'). Without it, no factor can overflow.
        excess = scores.max(axis=1, keepdims=True) - _LARGEST_EXPONENT
        scores = scores - excess.clip(0)
    transitions = np.where(legal[:, :-1], scores, -np.inf).astype(np.float32)
    finals = np.where(legal[:-1, -1], 0, -np.inf).astype(np.float32)
    factors = np.exp(scores[:-1].T if model_type == "memm" else scores[:0])
    return Chain(transitions, finals, np.ascontiguousarray(factors))


@inline
def normalise_locally(emissions: F32x2, chain: Chain, scratch: F32, tags: int) -> None:
    """Give a MEMM's emission scores their denominators. `scratch` holds one number for each tag.

        Z(x_i, y') = Σ over y of exp(emissions[i, y] + transitions[y', y])

    log Z(x_i, y') depends on the tag before position i, so it comes off that tag's score. Terms
    common to all paths are left out, which is why the other model types need nothing here.
    """
    if len(chain.local_factors) == 0:
        return
    for i in range(1, len(emissions)):
        here = load(emissions, i * tags, tags)
        store(scratch, 0, exp(here - largest(here)))
        z = filled(0.0, tags)
        for tag in range(tags):
            z = z + load(chain.local_factors, tag * tags, tags) * scratch[tag]
        store(scratch, 0, z)
        for previous in range(tags):
            emissions[i - 1, previous] -= math.log(scratch[previous])
