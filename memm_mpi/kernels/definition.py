"""What a kernel is made of, read from bytecode: its helpers, and the globals that they freeze."""

import dis
from collections.abc import Callable, Iterator
from types import CodeType, ModuleType
from typing import Any

import numpy as np

from memm_mpi.kernels.signature import describe

Function = Callable[..., Any]

_MODULES = ("math", "numpy")
_HOMES_OF_FUNCTIONS = (*_MODULES, "builtins", "memm_mpi.kernels.vector")


class KernelError(TypeError):
    """The kernel or its call breaks a rule of docs/kernels.md."""


def is_helper(value: Any) -> bool:
    return callable(value) and getattr(value, "inline", False) is True


def globals_used(function: Function) -> dict[str, Any]:
    scope = function.__globals__
    return {name: scope[name] for name in function.__code__.co_names if name in scope}


def helpers_of(function: Function) -> list[Function]:
    """Each helper that it calls, directly or not, once."""
    found = [function]
    for caller in found:
        called = dict.fromkeys(filter(is_helper, globals_used(caller).values()))
        found += [helper for helper in called if helper not in found]
    return found[1:]


def fingerprint(function: Function) -> list[Any]:
    """Its `repr` changes whenever the meaning of a kernel that passes `check` does."""
    functions = [function, *helpers_of(function)]

    def identify(value: Any) -> Any:
        if is_helper(value):
            return "helper", functions.index(value)
        if _is_named_tuple_type(value):
            return describe(value)
        if isinstance(value, ModuleType) or callable(value):
            return _home(value), getattr(value, "__name__", None)
        return value

    def define(each: Function) -> tuple[Any, ...]:
        code = each.__code__
        frozen = {name: identify(value) for name, value in globals_used(each).items()}
        names = code.co_names, code.co_varnames
        return code.co_code, code.co_consts, names, each.__defaults__, each.__kwdefaults__, frozen

    return [*map(describe, function.__annotations__.values()), *map(define, functions)]


def check(function: Function) -> None:
    """Refuse what `fingerprint` cannot see, and what machine code cannot do."""
    for each in (function, *helpers_of(function)):
        for fault in _faults(each):
            place = f"{each.__code__.co_filename}:{each.__code__.co_firstlineno}"
            raise KernelError(f"{place}: {each.__name__} cannot be compiled, as it {fault}")


def _faults(function: Function) -> Iterator[str]:
    code, scope = function.__code__, function.__globals__
    instructions = list(dis.get_instructions(code))
    if code.co_freevars:
        yield f"is a closure over {', '.join(code.co_freevars)}"
    if any(isinstance(constant, CodeType) for constant in code.co_consts):
        yield "defines a function"
    if any(instruction.opname == "RAISE_VARARGS" for instruction in instructions):
        yield "raises or asserts"
    if not _is_constant((function.__defaults__, *(function.__kwdefaults__ or {}).values())):
        yield "has a default that is not a constant"
    for name in (each.argval for each in instructions if each.opname == "LOAD_GLOBAL"):
        value = scope.get(name)
        if isinstance(value, ModuleType):
            if value.__name__ not in _MODULES:
                yield f"looks into the module {name}: import what it needs by name"
        elif callable(value):
            known = _is_named_tuple_type(value) or _home(value) in _HOMES_OF_FUNCTIONS
            if not (known or is_helper(value)):
                yield f"calls {name}, which is not marked @inline"
        elif not _is_constant(value):
            yield f"reads the global {type(value).__name__} {name}: pass it as an argument"


def _home(value: Any) -> str:
    return getattr(value, "__module__", type(value).__module__)


def _is_named_tuple_type(value: Any) -> bool:
    return isinstance(value, type) and hasattr(value, "_fields")


def _is_constant(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    return value is None or isinstance(value, int | float | str | np.number | np.bool_)
