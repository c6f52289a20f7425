"""The back end on numba's public API. It keeps nothing on disk, so each process compiles."""

from collections.abc import Callable
from functools import cache, partial
from types import FunctionType
from typing import Any

import numba
import numpy as np
from numba.extending import overload

from memm_mpi.arrays import Array
from memm_mpi.errors import MemmError
from memm_mpi.kernels import lowering
from memm_mpi.kernels.definition import Function, KernelError, check, globals_used, is_helper
from memm_mpi.kernels.signature import Binder, Fixed, array_form, parameters_of

_OPTIONS = {"error_model": "numpy", "fastmath": lowering.FAST_MATH}


def require_compiler() -> None:
    if numba.config.DISABLE_JIT:
        raise MemmError(
            "kernels cannot be compiled while NUMBA_DISABLE_JIT is set: unset it for one run"
        )


def link(
    function: Function, constants: tuple[int, ...], read_only: list[int], example: tuple[Any, ...]
) -> Binder:
    require_compiler()
    check(function)
    entry = _entry_point(function, constants)

    def convert(arguments: tuple[Any, ...], copies: list[tuple[Array, Array]]) -> list[Any]:
        pairs = zip(parameters_of(function), arguments, strict=True)
        return [_as_declared(annotation, value, copies) for annotation, value in pairs]

    def call_on_copies(arguments: tuple[Any, ...]) -> Any:
        """numba's read-only arrays would not do: it refuses even a store that is never reached."""
        copies: list[tuple[Array, Array]] = []
        result = entry(*convert(arguments, copies))
        if any(array.tobytes() != copy.tobytes() for array, copy in copies):
            raise KernelError(f"{function.__name__} writes to an array that is read-only")
        return result

    entry.compile(tuple(map(numba.typeof, convert(example, []))))
    if read_only:
        return lambda _, arguments: partial(call_on_copies, arguments)
    return lambda _, arguments: partial(entry, *convert(arguments, []))


@cache
def _entry_point(function: Function, constants: tuple[int, ...]) -> Any:
    """A call of `function` with the `Fixed` arguments spelt out, which makes them literals."""
    kinds = {f"argument{n}": kind for n, kind in enumerate(parameters_of(function))}
    literals = map(str, constants)
    passed = [next(literals) if kind is Fixed else name for name, kind in kinds.items()]
    scope = {"__name__": __name__, "function": _compilable(function)}
    call = eval(f"lambda {', '.join(kinds)}: function({', '.join(passed)})", scope)
    return numba.njit(call, nogil=True, **_OPTIONS)


@cache
def _compilable(function: Function) -> Callable[..., Any]:
    """A copy that compiled code can call. The original may be registered by the other back end."""
    used = globals_used(function).items()
    helpers = {name: _compilable(value) for name, value in used if is_helper(value)}
    scope = function.__globals__ | helpers
    copy = FunctionType(function.__code__, scope, argdefs=function.__defaults__)
    options = _OPTIONS | {"forceinline": True}
    overload(copy, options, strict=False, prefer_literal=True)(lambda *_, **__: copy)
    return copy


def _as_declared(annotation: Any, value: Any, copies: list[tuple[Array, Array]]) -> Any:
    """A read-only array gives way to a copy, and the two are added to `copies`."""
    if annotation in (int, bool, Fixed):
        return int(value)
    if annotation is float:
        return float(value)
    if array_form(annotation):
        if value.flags.writeable:
            return value
        copies.append((value, np.array(value)))
        return copies[-1][1]
    fields = zip(annotation.__annotations__.values(), value, strict=True)
    return annotation(*(_as_declared(field, item, copies) for field, item in fields))
