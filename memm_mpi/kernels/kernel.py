"""The decorators that mark compiled code, and the call from Python into it."""

from collections.abc import Callable
from functools import update_wrapper
from time import perf_counter
from typing import Any, Generic, ParamSpec, TypeVar

from memm_mpi.kernels.locks import linking
from memm_mpi.kernels.signature import Binder, Fixed, pack, parameters_of
from memm_mpi.signals import signals_held

P = ParamSpec("P")
R = TypeVar("R")

_seconds_linking = 0.0


def working_time() -> float:
    """A clock that stands still while kernels are compiled or linked."""
    return perf_counter() - _seconds_linking


def inline(function: Callable[P, R]) -> Callable[P, R]:
    """Mark a helper that is compiled into each kernel that calls it."""
    function.__dict__["inline"] = True
    return function


class kernel(Generic[P, R]):
    """A function compiled from its annotations and called with the GIL released.

    It works in place on the arrays it is given: it cannot allocate or raise. See docs/kernels.md.
    """

    def __init__(self, function: Callable[P, R]) -> None:
        update_wrapper(self, function)
        self._function = function
        self._parameters = parameters_of(function)
        self._binders: dict[tuple[int, ...], Binder] = {}

    def __call__(self, *arguments: P.args, **_: P.kwargs) -> R:
        return self._bind(arguments)()

    def bind(self, *arguments: P.args, **_: P.kwargs) -> Callable[[], R]:
        """Check and pack the arguments once, for a call that is made many times."""
        return self._bind(arguments)

    def _bind(self, arguments: tuple[Any, ...]) -> Callable[[], R]:
        words: list[int] = []
        read_only: list[int] = []
        constants = []
        for annotation, value in zip(self._parameters, arguments, strict=True):
            pack(annotation, value, words, read_only)
            if annotation is Fixed:
                constants.append(int(value))
        variant = (*constants, *read_only)
        if variant not in self._binders:
            self._binders[variant] = self._link(tuple(constants), read_only, arguments)
        return self._binders[variant](words, arguments)

    def _link(
        self, constants: tuple[int, ...], read_only: list[int], arguments: tuple[Any, ...]
    ) -> Binder:
        global _seconds_linking
        with signals_held(), linking:
            start = perf_counter()
            # LLVM loads only once it is needed, and under the lock, for an import has one too.
            from memm_mpi.kernels.back_ends import link

            binder = link(self._function, constants, read_only, arguments)
            _seconds_linking += perf_counter() - start
        return binder
