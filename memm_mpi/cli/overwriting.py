"""Refusing a command that would write over one of its own files."""

import os
import stat
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from memm_mpi.errors import InputError
from memm_mpi.settings import File

STANDARD_INPUT = frozenset({"-", "/dev/stdin"})
STANDARD_OUTPUT = None, "-", "/dev/stdout"


def refuse_overwriting(written: File | None, others: Iterable[File | None]) -> None:
    """Files are compared, not names: a link or a redirected `-` is the file that it leads to."""

    def identity(path: File, standard_stream: int) -> object:
        try:
            status = os.fstat(standard_stream) if path == "-" else Path(path).stat()
        except OSError:
            return os.path.realpath(path)
        is_regular = stat.S_ISREG(status.st_mode)
        return (status.st_dev, status.st_ino) if is_regular else object()  # A device loses nothing.

    if written and identity(written, 1) in [identity(each, 0) for each in others if each]:
        name = "to standard output" if written == "-" else written
        raise InputError(f"writing {name} would overwrite another file of this command")


def refuse_replacing_text(output: str) -> None:
    """A pipe, and so any launcher, hides which file standard input comes from."""
    from h5py import is_hdf5

    with suppress(OSError):
        if Path(output).is_file() and Path(output).stat().st_size and not is_hdf5(output):
            raise InputError(
                f"writing {output} would overwrite a file that is no model or store, and may be"
                " the one on standard input"
            )


def refuse_feeding_back(output: str | None, files: Sequence[str]) -> None:
    """With `>> FILE` a command would read its own output without end. `-o FILE` is safe."""
    if output in STANDARD_OUTPUT:
        refuse_overwriting("-", files or ["-"])
