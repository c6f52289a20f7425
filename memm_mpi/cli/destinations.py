"""Which input is written where: all to one output, or each file of a folder to its mirror image."""

import os
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple, TextIO

from memm_mpi.cli.folders import files_in, source_name
from memm_mpi.cli.output import open_output
from memm_mpi.cli.overwriting import STANDARD_OUTPUT, refuse_feeding_back, refuse_overwriting
from memm_mpi.errors import InputError, MemmError
from memm_mpi.settings import File


class Destination(NamedTuple):
    sources: Sequence[str]
    path: str | None
    is_mirror: bool = False

    def open(self) -> AbstractContextManager[TextIO]:
        if not (self.is_mirror and self.path):
            return open_output(self.path)
        path = Path(self.path)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise MemmError(f"cannot make the folder {path.parent}: {error.strerror}") from None
        return open_output(self.path, gzipped=path.suffix.lower() == ".gz")


def plan_destinations(
    files: Sequence[str], output: str | None, also_read: Sequence[File | None]
) -> list[Destination]:
    """Nothing is written yet. No destination is one of the files that are `also_read`."""
    folders = [name for name in files if name != "-" and os.path.isdir(name)]  # noqa: PTH112
    if not folders:
        refuse_overwriting(output, also_read)
        refuse_feeding_back(output, files)
        return [Destination(files or ["-"], output)]
    if len(files) > 1:
        raise InputError(f"{folders[0]} is a folder, so it must be the only input")
    if not output or output in STANDARD_OUTPUT:
        raise InputError(f"{folders[0]} is a folder: give -o FOLDER, to hold a copy of each file")
    try:
        return _mirror(Path(folders[0]), Path(output), also_read)
    except OSError as error:
        raise InputError(f"{error.filename}: cannot read it: {error.strerror}") from None


def _mirror(folder: Path, output: Path, also_read: Sequence[File | None]) -> list[Destination]:
    if output.exists() and not output.is_dir():
        raise InputError(f"{folder} is a folder, so -o must be one, and {output} is not")
    sources = files_in(folder)
    targets = [output / source.relative_to(folder) for source in sources]

    # Links are followed, as they are when a file is written.
    inside, taken = _real(folder), {_real(path) for path in (*sources, *also_read) if path}
    for target in targets:
        real = _real(target)
        if real.is_relative_to(inside):
            raise InputError(f"{target} would lie in the input folder: give -o a folder outside it")
        if real in taken:
            raise InputError(f"writing {target} would overwrite another file of this command")
        taken.add(real)
    pairs = zip(sources, targets, strict=True)
    return [
        Destination([source_name(source)], source_name(target), is_mirror=True)
        for source, target in pairs
    ]


def _real(path: File) -> Path:
    return Path(os.path.realpath(path))  # Unlike `Path.resolve`, it bears a loop of links.
