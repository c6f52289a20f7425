"""Machine code on disk, named by a digest of everything that went into it.

A file is renamed into place whole and never changed, so ranks that start together, or that share
a home folder between different processors, cannot spoil one another's entries.
"""

import hashlib
import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, BinaryIO

import llvmlite
from llvmlite import binding

from memm_mpi.atomic import replacing
from memm_mpi.errors import MemmError
from memm_mpi.kernels.signature import describe

_CHECKSUM_SIZE = 32
_PATIENCE = 30  # Seconds to wait for another process that is compiling the same kernel.
_log = logging.getLogger(__name__)


@cache
def entry_address(function: Callable[..., Any], constants: tuple[int, ...]) -> int:
    """Link the kernel into this process, compiling it first if the cache lacks it."""
    helpers = list(dict.fromkeys(_helpers(function)))
    recipe = [_toolchain(), constants, *map(describe, function.__annotations__.values())]
    recipe += map(_definition, [function, *helpers])
    name = f"{function.__name__}_{hashlib.sha256(repr(recipe).encode()).hexdigest()[:24]}"
    code = _read(name)
    if code is None:
        _announce()
        with _turn_to_compile(name):
            code = _read(name) or _compile(function, helpers, constants, name)
    linker = _linker()
    linker.add_object_file(binding.ObjectFileRef.from_data(code))
    linker.finalize_object()
    return int(linker.get_function_address(name))


def folder() -> Path:
    """Raises OSError if there is none, as for a user with no home."""
    base = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    try:
        return Path(base, "memm-mpi").expanduser()
    except RuntimeError:
        raise FileNotFoundError("there is no home folder") from None


def _read(name: str) -> bytes | None:
    with suppress(OSError):
        stored = (folder() / name).read_bytes()
        checksum, code = stored[:_CHECKSUM_SIZE], stored[_CHECKSUM_SIZE:]
        if hashlib.sha256(code).digest() == checksum:
            return code
    return None


@contextmanager
def _turn_to_compile(name: str) -> Iterator[None]:
    """Ranks that start together let one of them do the work. The lock only saves time."""
    with ExitStack() as stack:
        with suppress(OSError):
            (folder() / "locks").mkdir(parents=True, exist_ok=True)
            _wait_for_lock(stack.enter_context((folder() / "locks" / name).open("ab")))
        yield


def _wait_for_lock(file: BinaryIO) -> None:
    """Not with filelock: it freezes its locks during a fork, which would be waiting for us."""
    deadline = time.monotonic() + _PATIENCE
    with suppress(ImportError):
        import fcntl

        while time.monotonic() < deadline:
            with suppress(BlockingIOError):
                return fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            time.sleep(0.05)


def _compile(
    function: Callable[..., Any],
    helpers: list[Callable[..., Any]],
    constants: tuple[int, ...],
    name: str,
) -> bytes:
    from memm_mpi.kernels.compiler import compile_kernel

    code = compile_kernel(function, helpers, constants, name, _target())
    # An unwritable cache costs the next run time, and nothing else.
    with suppress(OSError, MemmError), replacing(folder() / name) as temporary:
        temporary.write_bytes(hashlib.sha256(code).digest() + code)
    return code


@cache
def _announce() -> None:
    try:
        _log.info(
            "Compiling kernels, once for this processor and kind of model, into %s.", folder()
        )
    except OSError as error:
        _log.info("Compiling kernels. Set NUMBA_CACHE_DIR to keep them, as %s.", error)


def _globals_used(function: Callable[..., Any]) -> list[Any]:
    scope = function.__globals__
    return [scope[name] for name in function.__code__.co_names if name in scope]


def _helpers(function: Callable[..., Any]) -> Iterator[Callable[..., Any]]:
    for used in _globals_used(function):
        if callable(used) and getattr(used, "inline", False):
            yield used
            yield from _helpers(used)


def _definition(function: Callable[..., Any]) -> tuple[Any, ...]:
    """The function's bytecode, and the constants and named tuples that it freezes."""
    code = function.__code__
    frozen = [
        describe(used)
        for used in _globals_used(function)
        if hasattr(used, "_fields") or not (callable(used) or isinstance(used, ModuleType))
    ]
    return code.co_code, code.co_consts, code.co_names, frozen


@cache
def _toolchain() -> tuple[str, ...]:
    here = Path(__file__).parent
    sources = b"".join((here / name).read_bytes() for name in ("compiler.py", "lowering.py"))
    return llvmlite.__version__, *_processor(), hashlib.sha256(sources).hexdigest()


def _processor() -> tuple[str, str]:
    try:
        features = binding.get_host_cpu_features().flatten()
    except RuntimeError:  # LLVM cannot list them on every system; the name then implies them.
        features = ""
    return binding.get_host_cpu_name(), features


def _target() -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    name, features = _processor()
    target = binding.Target.from_triple(binding.get_process_triple())
    return target.create_target_machine(cpu=name, features=features, opt=3, jit=True)


@cache
def _linker() -> Any:
    return binding.create_mcjit_compiler(binding.parse_assembly(""), _target())
