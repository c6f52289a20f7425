from typing import NamedTuple

import numpy as np
import pytest

from memm_mpi.arrays import F32, U32, F32x2
from memm_mpi.kernels import Fixed, kernel
from memm_mpi.kernels.vector import (
    exp,
    filled,
    largest,
    largest_of_each,
    load,
    maximum,
    one_hot,
    peek,
    prefetch,
    product,
    store,
    total,
    total_of_each,
)


class Operands(NamedTuple):
    rows: F32x2
    picks: U32
    factor: float


def every_operation(operands: Operands, out: F32, group: Fixed, lanes: Fixed) -> float:
    checksum = 0.0
    for i in range(len(operands.rows)):
        prefetch(out, i)
        row = load(operands.rows, i * lanes, lanes)
        mixed = maximum(row, filled(0.5, lanes)) * operands.factor + exp(row - largest(row))
        mixed = mixed + largest_of_each(row, group) / total_of_each(row * row, group)
        store(out, i * lanes, mixed - one_hot(operands.picks, i, group, lanes) * row)
        checksum += total(row) + peek(operands.picks, i) + product(row * 0.002 + 1.0)
    return checksum


@pytest.mark.parametrize("group, lanes", [(1, 1), (2, 8), (4, 16), (23, 23)])
@pytest.mark.parametrize("back_end", ["fast", "numba"])
def test_compiled_vectors_mean_what_their_numpy_says(group, lanes, back_end, choose):
    choose(back_end)
    generator = np.random.default_rng(lanes)
    rows = generator.normal(0, 30, (50, lanes)).astype(np.float32)
    operands = Operands(rows, generator.integers(0, group + 1, 53, np.uint32), 0.25)
    compiled, plain = np.zeros((2, rows.size), np.float32)
    checksum = kernel(every_operation)(operands, compiled, group, lanes)
    assert checksum == pytest.approx(every_operation(operands, plain, group, lanes), abs=1e-2)
    np.testing.assert_allclose(compiled, plain, rtol=1e-5, atol=1e-5)


def test_exp_keeps_its_digits_over_its_whole_range():
    @kernel
    def exponentiate(x: F32) -> None:
        for i in range(0, len(x), 8):
            store(x, i, exp(load(x, i, 8)))

    x = np.linspace(-60, 80, 8000, dtype=np.float32)
    expected = np.exp(x.astype(np.float64))
    exponentiate(x)
    np.testing.assert_allclose(x, expected, rtol=1e-5)


@pytest.mark.parametrize("out", [np.zeros(4), np.zeros(8, np.float32)[::2], np.zeros((2, 2), "f4")])
def test_an_array_of_the_wrong_kind_is_refused_before_the_call(out):
    operands = Operands(np.zeros((1, 4), np.float32), np.zeros(1, np.uint32), 1.0)
    with pytest.raises(TypeError):
        kernel(every_operation)(operands, out, 4, 4)
