"""Sums over all the paths through a block of sentences, scaled at each position (Rabiner 1989).

Z is the sum over a sentence's paths of exp(score), and T[y', y] is exp(transitions[y', y]).

`gold` is NO_TAG between sentences. Any other number that is no tag's marks a token whose tag is
unknown. To sum over only some paths, give the tags that they avoid a very low but finite score.
"""

import math

import numpy as np

from memm_mpi.arrays import U16, F32x2
from memm_mpi.features.padding import NO_TAG
from memm_mpi.kernels import inline
from memm_mpi.kernels.vector import exp, filled, largest, load, one_hot, store, total
from memm_mpi.training.objective.losses.loss import TransitionScores, starts_sentence


@inline
def forward(
    scores: F32x2, gold: U16, margin: float, transitions: TransitionScores, alphas: F32x2, tags: int
) -> float:
    """Σ log Z, less the known gold tags' emission scores. Turns `scores` into `potential`.

        potential[i, y] = exp(scores[i, y]) / z[i]
        alphas[i, y] = potential[i, y] · Σ over y' of alphas[i - 1, y'] · T[y', y]

    z[i] makes alphas[i] sum to 1, and so Z = Π z[i].
    """
    loss, factors = 0.0, transitions.factors
    for i in range(len(scores)):
        if gold[i] == NO_TAG:
            continue
        target = one_hot(gold, i, tags, tags)
        score = load(scores, i * tags, tags) - target * margin
        shift = largest(score)
        score = score - shift
        if starts_sentence(gold, i):
            incoming = load(factors, tags * tags, tags)
        else:
            incoming, before = filled(0.0, tags), alphas[i - 1]
            for previous in range(tags):
                incoming = incoming + load(factors, previous * tags, tags) * before[previous]
        potential = exp(score)
        z = total(incoming * potential)
        potential = potential * (np.float32(1) / z)
        store(scores, i * tags, potential)
        store(alphas, i * tags, incoming * potential)
        # The shift cancels between z and the gold tag's score. With no such tag, it is put back.
        loss += math.log(z) - (total(score * target) if gold[i] < tags else -shift)
    return loss


@inline
def backward(
    potentials: F32x2,
    gold: U16,
    sign: float,
    transitions: TransitionScores,
    alphas: F32x2,
    sums: F32x2,
    tags: int,
) -> None:
    """The gradient of `sign` times what `forward` returned, from the arrays that it left.

        beta[i - 1, y'] = Σ over y of T[y', y] · potentials[i, y] · beta[i, y]
        p(y at i) = alphas[i, y] · beta[i, y]
        p(y' at i - 1, y at i) = alphas[i - 1, y'] · T[y', y] · potentials[i, y] · beta[i, y]

    `potentials` becomes sign · (p - one_hot(gold)). `sums` · T grows by sign · the expected
    transition counts: T is the same at each position, so the caller multiplies by it once.
    """
    beta = filled(sign, tags)  # All that follows is linear in beta, which so carries the sign.
    for i in range(len(potentials) - 1, -1, -1):
        if gold[i] == NO_TAG:
            store(potentials, i * tags, filled(0.0, tags))
            beta = filled(sign, tags)
            continue
        onward = load(potentials, i * tags, tags) * beta
        marginals = load(alphas, i * tags, tags) * beta
        store(potentials, i * tags, marginals - one_hot(gold, i, tags, tags) * sign)
        if starts_sentence(gold, i):
            store(sums, tags * tags, load(sums, tags * tags, tags) + onward)
            continue
        store(alphas, i * tags, onward)  # This alpha is spent, and its row serves as scratch.
        before, after = alphas[i - 1], alphas[i]
        beta = filled(0.0, tags)
        for tag in range(tags):
            store(sums, tag * tags, load(sums, tag * tags, tags) + onward * before[tag])
            beta = beta + load(transitions.reversed_factors, tag * tags, tags) * after[tag]
