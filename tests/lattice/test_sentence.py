from itertools import product

import numpy as np
import pytest

from memm_mpi import InputError, limits
from memm_mpi.lattice.chain import make_chain
from memm_mpi.lattice.sentence import Lattice

STATES = 4


def random_lattice(seed, size, temperature=1.0):
    """Small whole numbers, so that paths tie. Only the path of zeros is sure to be legal."""
    rng = np.random.default_rng(seed)
    scores = rng.integers(-3, 4, (size, STATES)).astype(np.float32)
    scores[:, 1:][rng.random((size, STATES - 1)) < 0.2] = -np.inf
    legal = rng.random((STATES + 1, STATES + 1)) < 0.7
    legal[0, 0] = legal[0, -1] = legal[-1, 0] = True
    arcs = rng.integers(-3, 4, (STATES + 1, STATES)).astype(np.float32)
    return Lattice(scores, make_chain("crf", arcs, legal), temperature)


def score(lattice, path):
    arcs, finals, _ = lattice.chain
    steps = lattice.scores[range(len(path)), path] + arcs[[-1, *path[:-1]], path]
    return steps.sum(dtype=float) + finals[path[-1]]


@pytest.mark.parametrize("temperature", [0.001, 1.0, 2.5])
def test_every_path_in_order_with_its_probability(temperature):
    for seed in range(20):
        lattice = random_lattice(seed, size := 1 + seed % 4, temperature)
        paths = np.array([*product(range(STATES), repeat=size)])
        scores = np.array([score(lattice, path) for path in paths])
        log_z = np.logaddexp.reduce(scores / temperature)
        expected = sorted(scores[np.isfinite(scores)], reverse=True)
        for count in 1, 5, limits.NBEST:
            found = lattice.best_paths(count)
            assert [score(lattice, path) for path in found] == expected[:count]
            assert len(set(map(tuple, found))) == len(found)
        probabilities = np.exp(np.array(expected) / temperature - log_z)
        assert [*map(lattice.probability, found)] == pytest.approx(probabilities)
        by_state = np.tensordot(np.exp(scores / temperature - log_z), np.eye(STATES)[paths], 1)
        assert lattice.marginals() == pytest.approx(by_state)


def test_a_long_path_is_the_best():
    lattice = random_lattice(0, 500)
    arcs, finals, _ = lattice.chain
    best = arcs[-1] + lattice.scores[0]
    for row in lattice.scores[1:]:
        best = (best[:, None] + arcs[:-1]).max(axis=0) + row
    assert score(lattice, lattice.best_paths()[0]) == (best + finals).max()


@pytest.mark.parametrize("count", [0, -1, limits.NBEST + 1, 1.5, "2"])
def test_unusable_counts(count):
    with pytest.raises(InputError, match="from 1 to 1,000"):
        random_lattice(0, 3).best_paths(count)
