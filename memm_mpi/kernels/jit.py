"""The back end on numba's public API. It keeps nothing on disk, so each process compiles."""

from collections.abc import Callable
from functools import cache, partial
from types import FunctionType
from typing import Any

import numba
from numba.extending import overload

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


def link(function: Function, example: tuple[Any, ...]) -> Binder:
    """Compile for arguments with the constants and the read-only arrays of `example`."""
    require_compiler()
    check(function)
    annotations = parameters_of(function)

    def convert(arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        return tuple(map(_as_declared, annotations, arguments))

    entry = numba.njit(_entry_point(function, example), nogil=True, **_OPTIONS)
    try:
        entry.compile(tuple(map(numba.typeof, convert(example))))
    except numba.TypingError as error:
        raise KernelError(f"{function.__name__} does not compile for these arguments") from error
    return lambda _, arguments: partial(entry, *convert(arguments))


def _entry_point(function: Function, example: tuple[Any, ...]) -> Function:
    """A call of `function` with the `Fixed` arguments spelt out, which makes them literals."""
    names = [f"argument{n}" for n in range(len(example))]
    passed = [
        str(int(value)) if annotation is Fixed else name
        for name, annotation, value in zip(names, parameters_of(function), example, strict=True)
    ]
    scope = {"__name__": __name__, "function": _compilable(function)}
    return eval(f"lambda {', '.join(names)}: function({', '.join(passed)})", scope)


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


def _as_declared(annotation: Any, value: Any) -> Any:
    if annotation in (int, bool, Fixed):
        return int(value)
    if annotation is float:
        return float(value)
    if array_form(annotation):
        return value
    return annotation(*map(_as_declared, annotation.__annotations__.values(), value))
