"""The decorators that mark compiled code, and the call from Python into it."""

import ctypes
from collections.abc import Callable
from functools import partial, update_wrapper
from time import perf_counter
from typing import Any, Generic, ParamSpec, TypeVar

from memm_mpi.kernels.locks import linking
from memm_mpi.kernels.signature import Fixed, pack
from memm_mpi.signals import signals_held

P = ParamSpec("P")
R = TypeVar("R")

_RESULT_TYPES = {None: None, int: ctypes.c_int64, float: ctypes.c_double}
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

    It works in place on the arrays it is given: it cannot allocate, raise or check bounds.
    """

    def __init__(self, function: Callable[P, R]) -> None:
        update_wrapper(self, function)
        self._function = function
        self._parameters = dict(function.__annotations__)
        self._prototype = ctypes.CFUNCTYPE(
            _RESULT_TYPES[self._parameters.pop("return")], ctypes.c_void_p
        )
        self._entries: dict[tuple[int, ...], Any] = {}

    def __call__(self, *arguments: P.args, **_: P.kwargs) -> R:
        return self._bind(arguments)()

    def bind(self, *arguments: P.args, **_: P.kwargs) -> Callable[[], R]:
        """Check and pack the arguments once, for a call that is made many times."""
        return self._bind(arguments)

    def _bind(self, arguments: tuple[Any, ...]) -> Callable[[], R]:
        words: list[int] = []
        constants = []
        for annotation, value in zip(self._parameters.values(), arguments, strict=True):
            pack(annotation, value, words)
            if annotation is Fixed:
                constants.append(int(value))
        call = partial(self._entry(tuple(constants)), (ctypes.c_int64 * len(words))(*words))
        call.__dict__["arguments"] = arguments  # The frame holds only their addresses.
        return call

    def _entry(self, constants: tuple[int, ...]) -> Any:
        global _seconds_linking
        if constants not in self._entries:
            with signals_held(), linking:
                # LLVM loads only once it is needed, and under the lock, for an import has one too.
                from memm_mpi.kernels.cache import entry_address

                start = perf_counter()
                address = entry_address(self._function, constants)
                _seconds_linking += perf_counter() - start
            self._entries[constants] = self._prototype(address)
        return self._entries[constants]
