"""Two calls of forward-backward give the loss of partial labels, as every path written out does."""

from itertools import product

import numpy as np
import pytest

from memm_mpi.arrays import U16, F32x2
from memm_mpi.features.padding import NO_TAG
from memm_mpi.kernels import Fixed, kernel
from memm_mpi.training.objective.losses.forward_backward import backward, forward
from memm_mpi.training.objective.losses.loss import TransitionScores

UNKNOWN = NO_TAG - 1
# The tags that each token may have. None is any.
SENTENCES = [[{0}, None, {1, 2}, {2}], [None], [{0, 1}, {1}, None]]


@kernel
def partial_loss(
    free: F32x2,
    constrained: F32x2,
    gold: U16,
    transitions: TransitionScores,
    alphas: F32x2,
    sums: F32x2,
    tags: Fixed,
) -> float:
    loss = forward(free, gold, 0.0, transitions, alphas, tags)
    backward(free, gold, 1.0, transitions, alphas, sums, tags)
    loss -= forward(constrained, gold, 0.0, transitions, alphas, tags)
    backward(constrained, gold, -1.0, transitions, alphas, sums, tags)
    return loss


def enumerate_paths(scores, weights, choices):
    """log Z, the marginals and the expected transition counts."""
    paths, positions = list(product(*choices)), range(len(scores))
    totals = [
        scores[positions, path].sum() + weights[(-1, *path[:-1]), path].sum() for path in paths
    ]
    log_z = np.logaddexp.reduce(totals)
    marginals, counts = np.zeros(scores.shape), np.zeros(weights.shape)
    for path, p in zip(paths, np.exp(totals - log_z), strict=True):
        marginals[positions, path] += p
        np.add.at(counts, ((-1, *path[:-1]), path), p)
    return log_z, marginals, counts


@pytest.mark.parametrize("tags", [3, 5])
def test_the_difference_of_two_calls_is_the_loss_of_partial_labels(tags):
    generator = np.random.default_rng(0)
    size = sum(len(sentence) + 1 for sentence in SENTENCES)
    free = generator.normal(0, 2, (size, tags)).astype(np.float32)
    weights = generator.normal(0, 1, (tags + 1, tags)).astype(np.float32)
    constrained, gold = np.full_like(free, -1e4), np.full(size, NO_TAG, np.uint16)
    loss, of_scores, of_transitions = 0.0, np.zeros(free.shape), np.zeros(weights.shape)
    start = 0
    for sentence in SENTENCES:
        allowed = [sorted(each or range(tags)) for each in sentence]
        for i, choices in enumerate(allowed, start):
            constrained[i, choices] = free[i, choices]
            gold[i] = choices[0] if len(choices) == 1 else UNKNOWN
        span = slice(start, start + len(sentence))
        for sign, choices in (1, [range(tags)] * len(sentence)), (-1, allowed):
            log_z, marginals, counts = enumerate_paths(free[span].astype(float), weights, choices)
            loss += sign * log_z
            of_scores[span] += sign * marginals
            of_transitions += sign * counts
        start = span.stop + 1

    transitions, sums = TransitionScores.of(weights), np.zeros_like(weights)
    found = partial_loss(free, constrained, gold, transitions, np.zeros_like(free), sums, tags)
    assert found == pytest.approx(loss, rel=1e-5)
    np.testing.assert_allclose(free + constrained, of_scores, atol=1e-5)
    np.testing.assert_allclose(sums * transitions.factors, of_transitions, atol=1e-5)
