"""Refusing a command that would write over one of its own files.

A pipe, and so any launcher, hides which file standard input comes from. A command that reads it
may therefore replace only a file of the kind that it writes: see the `refuse_replacing` functions.
"""

import os
import re
import stat
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from memm_mpi.errors import InputError
from memm_mpi.settings import File

STANDARD_INPUT = frozenset({"-", "/dev/stdin"})
STANDARD_OUTPUT = None, "-", "/dev/stdout"

_WORD_AND_COUNT = re.compile(rb"\S+ \d+\r?\n")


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


def refuse_feeding_back(output: str | None, files: Sequence[str]) -> None:
    """With `>> FILE` a command would read its own output without end. `-o FILE` is safe."""
    if output in STANDARD_OUTPUT:
        refuse_overwriting("-", files or ["-"])


def refuse_standard_output(*hdf5_outputs: File | None) -> None:
    if "-" in hdf5_outputs:
        raise InputError("an HDF5 file cannot go to standard output: give it a name")


def refuse_replacing_text(output: str) -> None:
    from h5py import is_hdf5

    _refuse_replacing_unless(output, is_hdf5, "model or store")


def refuse_replacing_other_than_words(output: str | None) -> None:
    def is_word_list(path: Path) -> bool:
        with path.open("rb") as file:
            return all(map(_WORD_AND_COUNT.fullmatch, file))

    if output and output not in STANDARD_OUTPUT:
        _refuse_replacing_unless(output, is_word_list, "list of words and counts")


def refuse_replacing_any_file(output: str | None) -> None:
    """For output that cannot be told from the text that was read."""
    if output and output not in STANDARD_OUTPUT and Path(output).is_file():
        raise InputError(f"{output} exists, and may be the file on standard input: remove it first")


def _refuse_replacing_unless(output: str, is_of_kind: Callable[[Path], bool], kind: str) -> None:
    path = Path(output)
    with suppress(OSError):
        if path.is_file() and path.stat().st_size and not is_of_kind(path):
            raise InputError(
                f"writing {output} would overwrite a file that is no {kind}, and may be the one on"
                " standard input"
            )
