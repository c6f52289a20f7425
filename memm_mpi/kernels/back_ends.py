"""The choice between the ways to run a kernel."""

import logging
import os
from functools import cache
from typing import Any

from memm_mpi.errors import MemmError
from memm_mpi.kernels.definition import Function, KernelError
from memm_mpi.kernels.signature import Binder

_CHOICES = ("fast", "numba", "checked")
_log = logging.getLogger(__name__)
_fast_has_failed = False


@cache
def chosen() -> str:
    choice = os.environ.get("MEMM_MPI_KERNELS") or "fast"
    if choice not in _CHOICES:
        raise MemmError(f"MEMM_MPI_KERNELS is {choice!r}: choose from {', '.join(_CHOICES)}")
    return choice


def link(
    function: Function, constants: tuple[int, ...], read_only: list[int], example: tuple[Any, ...]
) -> Binder:
    """The back ends are imported here, so that a failure to import one is survived too."""
    global _fast_has_failed
    failure = None
    if chosen() != "numba" and not _fast_has_failed:
        try:
            from memm_mpi.kernels import loader

            return loader.link(function, constants, read_only, checked=chosen() == "checked")
        except (KernelError, MemmError, MemoryError):
            raise
        except Exception as error:
            if chosen() == "checked":
                raise
            failure = error

    from memm_mpi.kernels import jit

    binder = jit.link(function, constants, read_only, example)
    if failure:  # Only now is it known that the kernel itself was not at fault.
        _fast_has_failed = True
        _log.warning(
            "The fast kernel loader failed (%s: %s), so numba compiles the kernels in every run.",
            type(failure).__name__,
            str(failure).partition("\n")[0],
        )
    return binder
