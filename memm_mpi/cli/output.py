"""Everything the commands print goes through here."""

import errno
import json
import os
import re
import signal
import stat
import sys
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TextIO

from memm_mpi.atomic import replacing
from memm_mpi.errors import InputError, MemmError
from memm_mpi.parallel.launch import launched_rank
from memm_mpi.settings import File

_STANDARD_OUTPUT = None, "-", "/dev/stdout"
# What a terminal would act on, or a reader of lines might split at.
_UNSAFE = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def say(message: str) -> None:
    """One line on stderr, from rank 0 only."""
    if not launched_rank():
        print(printable(message), file=sys.stderr, flush=True)


def json_line(value: Any) -> str:
    """JSON has no infinity or NaN, so they are written as null."""
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    except ValueError:
        return json_line(json.loads(json.dumps(value), parse_constant=lambda _: None))
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text) + "\n"


def tsv_field(text: str) -> str:
    """Text that stays one field, and that no spreadsheet takes for a formula."""
    field = printable(text.replace("\\", "\\\\")).replace('"', "\\x22")
    return re.sub(r"^( *)([-=+@])", lambda match: f"{match[1]}\\x{ord(match[2]):02x}", field)


def table(rows: Iterable[Sequence[object]], indent: str = "") -> str:
    """Columns that line up on a terminal, where a Chinese character is two cells wide."""

    def width(text: str) -> int:
        spacing = (char for char in text if unicodedata.category(char) not in ("Mn", "Me", "Cf"))
        return sum(1 + (unicodedata.east_asian_width(char) in "WF") for char in spacing)

    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(width, column)) for column in zip(*cells, strict=True)]
    padded = (
        (cell + " " * (wanted - width(cell)) for cell, wanted in zip(row, widths, strict=True))
        for row in cells
    )
    return "".join(f"{indent}{'  '.join(row)}".rstrip() + "\n" for row in padded)


def _is_device(path: File) -> bool:
    return Path(path).exists() and not Path(path).is_file()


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
    if output in _STANDARD_OUTPUT:
        refuse_overwriting("-", files or ["-"])


@contextmanager
def open_output(path: str | None = None) -> Iterator[TextIO]:
    """Standard output, or a file that appears only once it is whole."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Leave quietly when the reader does.
    try:
        with ExitStack() as stack:
            if path is None or path in _STANDARD_OUTPUT:
                if sys.stdout is None:
                    raise OSError(errno.EBADF, "it is closed")
                yield sys.stdout
                sys.stdout.flush()
                return
            target = Path(path) if _is_device(path) else stack.enter_context(replacing(path))
            yield stack.enter_context(target.open("w", -1, "utf-8", "backslashreplace", "\n"))
    except (OSError, KeyboardInterrupt, SystemExit) as error:
        # Python flushes as it exits, and would fail again, or wait on a reader that has stalled.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        if isinstance(error, OSError):
            raise MemmError(f"cannot write {path or 'the output'}: {error.strerror}") from None
        raise
