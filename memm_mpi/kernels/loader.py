"""The fast back end: machine code from the cache, called through ctypes."""

import ctypes
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from memm_mpi.kernels.cache import load
from memm_mpi.kernels.definition import Function, KernelError
from memm_mpi.kernels.signature import Binder

_RESULT_TYPES = {None: None, int: ctypes.c_int64, float: ctypes.c_double}


def link(
    function: Function, constants: tuple[int, ...], read_only: list[int], checked: bool
) -> Binder:
    address, written = load(function, constants, checked)
    if set(read_only).intersection(written):
        raise KernelError(f"{function.__name__} writes to an array that is read-only")
    result = _RESULT_TYPES[function.__annotations__["return"]]
    pointers = [ctypes.c_void_p] * (2 if checked else 1)
    entry = ctypes.CFUNCTYPE(result, *pointers)(address)

    def bind(words: list[int], arguments: tuple[Any, ...]) -> Callable[[], Any]:
        call = partial(entry, (ctypes.c_int64 * len(words))(*words))
        call.__dict__["arguments"] = arguments  # The frame holds only their addresses.
        return partial(_call_checked, function.__name__, call, arguments) if checked else call

    return bind


def _call_checked(name: str, call: Function, arguments: tuple[Any, ...]) -> Any:
    """Checked code takes a second frame: a word for its verdict, then each array's limits."""
    limits = np.array([0, *_limits(arguments)], np.int64)
    result = call(limits.ctypes.data)
    if limits[0]:
        raise IndexError(f"the kernel {name} went out of bounds")
    return result


def _limits(value: Any) -> Iterator[int]:
    """Those of the whole array that a view is part of, where vector operations may overhang."""
    if isinstance(value, np.ndarray):
        yield from byte_bounds(value.base if isinstance(value.base, np.ndarray) else value)
    elif isinstance(value, tuple):
        for item in value:
            yield from _limits(item)
