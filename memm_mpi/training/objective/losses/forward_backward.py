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

# LLVM takes a vector apart, lane by lane, to carry it over a branch or round a loop, unless its
# length is a power of two. So whole rows cross those in memory, and long sums go a chunk at a time.
_CHUNK = 16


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
        if starts_sentence(gold, i):
            store(alphas, i * tags, load(factors, tags * tags, tags))
        else:
            _multiply(alphas, i - 1, factors, i, tags)
        incoming, target = load(alphas, i * tags, tags), one_hot(gold, i, tags, tags)
        score = load(scores, i * tags, tags) - target * margin
        shift = largest(score)
        score = score - shift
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
    # beta[i] is kept in row i + 1 of `alphas`, which is spent by then.
    # All that follows is linear in beta, which so carries the sign.
    store(alphas, len(potentials) * tags, filled(sign, tags))
    for i in range(len(potentials) - 1, -1, -1):
        if gold[i] == NO_TAG:
            store(potentials, i * tags, filled(0.0, tags))
            store(alphas, i * tags, filled(sign, tags))
            continue
        beta = load(alphas, (i + 1) * tags, tags)
        onward = load(potentials, i * tags, tags) * beta
        marginals = load(alphas, i * tags, tags) * beta
        store(potentials, i * tags, marginals - one_hot(gold, i, tags, tags) * sign)
        store(alphas, (i + 1) * tags, onward)
        if starts_sentence(gold, i):
            _add_row(alphas, i + 1, 1.0, sums, tags, tags)
            continue
        _multiply(alphas, i + 1, transitions.reversed_factors, i, tags)
        before = alphas[i - 1]
        for tag in range(tags):
            _add_row(alphas, i + 1, before[tag], sums, tag, tags)


@inline
def _multiply(rows: F32x2, source: int, matrix: F32x2, target: int, tags: int) -> None:
    """rows[target] = rows[source] @ matrix[:tags]"""
    vector = rows[source]
    if tags < _CHUNK:
        whole = filled(0.0, tags)
        for tag in range(tags):
            whole = whole + load(matrix, tag * tags, tags) * vector[tag]
        store(rows, target * tags, whole)
        return
    for start in range(0, tags, _CHUNK):
        first, chunk = min(start, tags - _CHUNK), filled(0.0, _CHUNK)  # The last two may overlap.
        for tag in range(tags):
            chunk = chunk + load(matrix, tag * tags + first, _CHUNK) * vector[tag]
        store(rows, target * tags + first, chunk)


@inline
def _add_row(rows: F32x2, source: int, factor: float, sums: F32x2, target: int, tags: int) -> None:
    """sums[target] += rows[source] · factor"""
    term = load(rows, source * tags, tags) * factor
    store(sums, target * tags, load(sums, target * tags, tags) + term)
