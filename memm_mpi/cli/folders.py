"""The files of a folder that is given as input."""

import warnings
from collections.abc import Iterator
from pathlib import Path

from memm_mpi.errors import InputError


def files_in(folder: Path) -> list[Path]:
    """In order of name. There must be one."""
    if files := sorted(_walk(folder)):
        return files
    raise InputError(f"{folder}: no files in it")


def _walk(folder: Path) -> Iterator[Path]:
    """At any depth, without hidden ones such as `.git` and `.DS_Store`."""
    for path in folder.iterdir():
        if path.name.startswith("."):
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and not path.is_symlink():
            yield from _walk(path)
        else:
            warnings.warn(f"{path} is left out: it is no regular file or folder", stacklevel=1)


def source_name(path: Path) -> str:
    """A file that is called `-` is not a standard stream."""
    return "./-" if str(path) == "-" else str(path)
