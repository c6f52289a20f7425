"""Vector operations for kernels, which numba would otherwise leave scalar.

A vector is a few float32 held in registers: usually a group of one for each tag, or several such
groups. It takes `+`, `-`, `*` and `/` with another vector or, on the right, a number. What stands
here in NumPy is the meaning; `lowering` gives the instructions. Offsets count elements of the
flattened array, and may reach past a view into the array that it is part of. Numbers of lanes must
be literals or `Fixed`.
"""

from typing import TypeAlias

import numpy as np

from memm_mpi.arrays import Array

Vector: TypeAlias = Array


def load(array: Array, offset: int, lanes: int) -> Vector:
    return array.reshape(-1)[offset : offset + lanes].copy()


def store(array: Array, offset: int, vector: Vector) -> None:
    array.reshape(-1)[offset : offset + len(vector)] = vector


def filled(value: float, lanes: int) -> Vector:
    return np.full(lanes, value, np.float32)


def one_hot(array: Array, offset: int, group: int, lanes: int) -> Vector:
    """A group for each integer from `offset` on, with 1 in that lane if it has one."""
    hot = array[offset : offset + lanes // group]
    return (hot[:, None] == np.arange(group)).reshape(-1).astype(np.float32)


def total(vector: Vector) -> float:
    return float(vector.sum())


def largest(vector: Vector) -> float:
    return float(vector.max())


def product(vector: Vector) -> float:
    return float(vector.prod(dtype=np.float64))


def total_of_each(vector: Vector, group: int) -> Vector:
    """Each group's total, in all of its lanes. If there are several, `group` is a power of two."""
    return vector.reshape(-1, group).sum(axis=1).repeat(group)


def largest_of_each(vector: Vector, group: int) -> Vector:
    return vector.reshape(-1, group).max(axis=1).repeat(group)


def maximum(left: Vector, right: Vector) -> Vector:
    return np.maximum(left, right)


def exp(vector: Vector) -> Vector:
    """For lanes up to 80. The floor keeps products of results clear of slow subnormal numbers."""
    return np.exp(np.maximum(vector, -60))


def peek(array: Array, offset: int) -> int:
    """One integer, without the test for a negative index that numba puts in every subscript."""
    return int(array.reshape(-1)[offset])


def prefetch(array: Array, offset: int) -> None:
    """Start fetching this element's cache line."""
