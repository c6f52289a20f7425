from typing import NamedTuple

import numpy as np
import pytest

from memm_mpi.arrays import F32, U32
from memm_mpi.errors import MemmError
from memm_mpi.kernels import Fixed, compiler, inline, kernel
from memm_mpi.kernels.vector import filled, load, one_hot, peek, prefetch, store, total


class Pair(NamedTuple):
    left: F32
    right: F32


@inline
def _move(pair: Pair, rightwards: bool, lanes: int) -> None:
    if rightwards:
        store(pair.right, 0, load(pair.left, 0, lanes))
    else:
        for i in range(len(pair.left)):
            pair.left[i] = pair.right[i]


def rightwards(pair: Pair, lanes: Fixed) -> None:
    _move(pair, True, lanes)


def leftwards(pair: Pair, lanes: Fixed) -> None:
    _move(pair, False, lanes)


@pytest.mark.parametrize("back_end", ["fast", "numba", "checked"])
@pytest.mark.parametrize("move, order", [(rightwards, 1), (leftwards, -1)])
def test_a_read_only_array_may_be_read_and_not_written(back_end, move, order, choose):
    choose(back_end)
    frozen, free = np.frombuffer(np.ones(4, "f4").tobytes(), "f4"), np.zeros(4, "f4")
    with pytest.raises(TypeError, match=move.__name__):
        kernel(move)(Pair(*(free, frozen)[::order]), 4)
    kernel(move)(Pair(*(frozen, free)[::order]), 4)
    assert free.tolist() == frozen.tolist() == [1] * 4


def test_numba_takes_over_with_one_note_if_its_internals_change(
    choose, monkeypatch, caplog, tmp_path
):
    choose("fast")
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(compiler, "registry", None)
    for move in (rightwards, leftwards):
        pair = Pair(np.ones(2, "f4"), np.zeros(2, "f4"))
        kernel(move)(pair, 2)
        assert pair.left.tolist() == pair.right.tolist()
    assert caplog.text.count("fast kernel loader failed") == 1


def test_an_unknown_back_end_is_refused(choose):
    choose("quick")
    with pytest.raises(MemmError, match="MEMM_MPI_KERNELS is 'quick'"):
        kernel(rightwards)(Pair(*np.zeros((2, 4), "f4")), 4)


@inline
def _touch(floats: F32, integers: U32, how: int, at: int) -> float:
    prefetch(floats, at + 10**9)
    if how == 0:
        return floats[at]
    if how == 1:
        return total(load(floats, at, 4))
    if how == 2:
        return total(one_hot(integers, at, 2, 4))
    if how == 3:
        return peek(integers, at)
    store(floats, at, filled(0.0, 4))
    return 0.0


def touch(floats: F32, integers: U32, how: int, at: int) -> float:
    return _touch(floats[1:], integers[1:], how, at)


@pytest.mark.parametrize(
    "how, first, last", [(0, -5, 4), (1, -3, 3), (2, -3, 5), (3, -3, 6), (4, -3, 3)]
)
def test_checked_kernels_stop_one_element_past_the_limit(how, first, last, choose):
    choose("checked")
    views, checked = (np.zeros(10, "f4")[2:8], np.zeros(10, "u4")[2:8]), kernel(touch)
    for inside, outside in ((first, first - 1), (last, last + 1)):
        with pytest.raises(IndexError, match="touch"):
            checked(*views, how, outside)
        assert checked(*views, how, inside) == (2 if how == 2 else 0)
