"""Vector operations for kernels, which numba would otherwise leave scalar.

A vector is a few float32 held in registers, usually one for each tag. It takes `+`, `-` and `*`
with another vector or, on the right, a number. What stands here in NumPy is the meaning;
`lowering` gives the instructions. Offsets count elements of the flattened array and are unchecked.
"""

from typing import TypeAlias

import numpy as np

from memm_mpi.arrays import Array

Vector: TypeAlias = Array


def load(array: Array, offset: int, lanes: int) -> Vector:
    """`lanes` must be a literal or `Fixed`."""
    return array.reshape(-1)[offset : offset + lanes].copy()


def store(array: Array, offset: int, vector: Vector) -> None:
    array.reshape(-1)[offset : offset + len(vector)] = vector


def filled(value: float, lanes: int) -> Vector:
    return np.full(lanes, value, np.float32)


def one_hot(lane: int, lanes: int) -> Vector:
    return (np.arange(lanes) == lane).astype(np.float32)


def total(vector: Vector) -> float:
    return float(vector.sum())


def largest(vector: Vector) -> float:
    return float(vector.max())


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
