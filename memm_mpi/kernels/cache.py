"""Machine code on disk, named by a digest of everything that went into it.

A file is renamed into place whole and never changed, so ranks that start together, or that share
a home folder between different processors, cannot spoil one another's entries. It holds a
checksum, a line that lists the frame's words that the kernel writes through, and an object file.
"""

import hashlib
import json
import logging
from contextlib import ExitStack, suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import llvmlite
from llvmlite import binding

from memm_mpi.atomic import replacing
from memm_mpi.cache_folder import cache_folder
from memm_mpi.errors import MemmError
from memm_mpi.file_lock import turn_to_make
from memm_mpi.kernels.definition import Function, check, fingerprint

_CHECKSUM_SIZE = 32
_PATIENCE = 30  # Seconds to wait for another process that is compiling the same kernel.
_COMPILER_SOURCES = ("compiler.py", "compose.py", "lowering.py", "signature.py", "writes.py")
_log = logging.getLogger(__name__)


@cache
def load(function: Function, constants: tuple[int, ...], checked: bool) -> tuple[int, list[int]]:
    """Link the kernel into this process, compiling it first if the cache lacks it.

    Returns its address, and the places in its frame of the arrays that it writes to.
    """
    recipe = _toolchain(), constants, checked, fingerprint(function)
    name = f"{function.__name__}_{hashlib.sha256(repr(recipe).encode()).hexdigest()[:24]}"
    entry = _read(name)
    if entry is None:
        check(function)
        _announce()
        with ExitStack() as stack:
            with suppress(OSError):  # The lock only saves time, for ranks that start together.
                stack.enter_context(turn_to_make(cache_folder() / name, _PATIENCE))
            entry = _read(name) or _compile(function, constants, checked, name)
    written, _, code = entry.partition(b"\n")
    linker = _linker()
    linker.add_object_file(binding.ObjectFileRef.from_data(code))
    linker.finalize_object()
    address = int(linker.get_function_address(name))
    if not address:
        raise LookupError(f"LLVM did not link {name}")
    return address, json.loads(written)


def _read(name: str) -> bytes | None:
    with suppress(OSError):
        stored = (cache_folder() / name).read_bytes()
        checksum, entry = stored[:_CHECKSUM_SIZE], stored[_CHECKSUM_SIZE:]
        if hashlib.sha256(entry).digest() == checksum:
            return entry
    return None


def _compile(function: Function, constants: tuple[int, ...], checked: bool, name: str) -> bytes:
    from memm_mpi.kernels.compiler import compile_kernel

    code, written = compile_kernel(function, constants, checked, name, _target())
    entry = json.dumps(written).encode() + b"\n" + code
    # An unwritable cache costs the next run time, and nothing else.
    with suppress(OSError, MemmError), replacing(cache_folder() / name) as temporary:
        temporary.write_bytes(hashlib.sha256(entry).digest() + entry)
    return entry


@cache
def _announce() -> None:
    try:
        _log.info(
            "Compiling kernels, once for this processor and kind of model, into %s.", cache_folder()
        )
    except OSError as error:
        _log.info("Compiling kernels. Set NUMBA_CACHE_DIR to keep them, as %s.", error)


@cache
def _toolchain() -> tuple[str, ...]:
    sources = b"".join(Path(__file__).with_name(name).read_bytes() for name in _COMPILER_SOURCES)
    versions = _numba_version(), llvmlite.__version__, hashlib.sha256(sources).hexdigest()
    return *versions, binding.get_process_triple(), *_processor()


def _numba_version() -> str:
    """The file that states it. To import numba, or `importlib.metadata`, would slow every start."""
    package: Any = find_spec("numba")
    return Path(package.origin).with_name("_version.py").read_text("utf-8")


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
    """It needs a module to be made. Left in, that would page in the whole code generator."""
    placeholder = binding.parse_assembly("")
    linker = binding.create_mcjit_compiler(placeholder, _target())
    linker.remove_module(placeholder)
    return linker
