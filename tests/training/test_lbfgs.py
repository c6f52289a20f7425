import numpy as np
import pytest
from sklearn.linear_model import Lasso

from memm_mpi.threads import Threads
from memm_mpi.training.optimise.lbfgs import Lbfgs


def minimise(function, size, l1=0.0, scale=1.0, threads=1):
    x, gradient = np.zeros((2, size), np.float32)

    def evaluate():
        value, gradient[:] = function(x.astype(np.float64))
        return value

    scales = np.full(size, scale, np.float32)
    optimiser = Lbfgs(x, gradient, scales, l1, evaluate, lambda sums: sums, Threads(threads))
    optimiser.start()
    values = [optimiser.value]
    while len(values) < 500 and optimiser.step():
        values.append(optimiser.value)
    assert values == sorted(values, reverse=True)
    assert values[-1] == pytest.approx(evaluate() + l1 * np.abs(x).sum(), rel=1e-6, abs=1e-9)
    return x, len(values)


@pytest.fixture
def least_squares():
    generator = np.random.default_rng(0)
    a, b = generator.normal(size=(60, 25)), generator.normal(size=60)
    return a, b, lambda x: (np.sum((a @ x - b) ** 2) / 2, a.T @ (a @ x - b))


def test_solves_least_squares(least_squares):
    a, b, function = least_squares
    np.testing.assert_allclose(minimise(function, 25)[0], np.linalg.lstsq(a, b)[0], atol=1e-5)


def test_l1_finds_the_lasso_and_its_exact_zeros(least_squares):
    a, b, function = least_squares
    lasso = Lasso(5 / len(b), fit_intercept=False, tol=1e-12).fit(a, b).coef_
    x, _ = minimise(function, 25, l1=5, scale=np.linspace(0.5, 2, 25))
    np.testing.assert_allclose(x, lasso, atol=1e-3)
    assert np.array_equal(x == 0, lasso == 0) and 0 < (x == 0).sum() < 25


def test_the_right_scale_solves_a_badly_scaled_problem_at_once():
    curvature = np.logspace(0, 6, 200_001)

    def bowl(x):
        return np.sum(curvature * (x - 1) ** 2) / 2, curvature * (x - 1)

    x, steps = minimise(bowl, len(curvature), scale=curvature**-0.5, threads=3)
    np.testing.assert_allclose(x, 1, atol=1e-4)
    assert steps < 30


def test_a_failed_search_keeps_the_last_good_point():
    x, steps = minimise(lambda x: (np.sum((x - 1) ** 2), 1 - x), 5)  # The gradient lies.
    assert steps == 1 and not x.any()
