"""Where the commands print: messages to stderr, and results to stdout or a file."""

import errno
import gzip
import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TextIO

from memm_mpi.atomic import replacing
from memm_mpi.cli.overwriting import STANDARD_OUTPUT
from memm_mpi.cli.rendering import printable
from memm_mpi.errors import MemmError
from memm_mpi.parallel.launch import launched_rank, launched_size
from memm_mpi.settings import File

_EXIT_READER_LEFT = 141  # What a shell reports of a process that SIGPIPE ended.
_GZIP_LEVEL = 6  # The gzip program's own. Python's 9 is far slower.


def say(message: str) -> None:
    """One line on stderr, from rank 0 only."""
    if not launched_rank():
        print(printable(message), file=sys.stderr, flush=True)


@contextmanager
def open_output(path: str | None = None, *, gzipped: bool = False) -> Iterator[TextIO]:
    """Standard output, or a file that appears only once it is whole."""
    if hasattr(signal, "SIGPIPE") and launched_size() == 1:  # A rank must first tell the others.
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Leave quietly when the reader does.
    try:
        with ExitStack() as stack:
            if path is None or path in STANDARD_OUTPUT:
                if sys.stdout is None:
                    raise OSError(errno.EBADF, "it is closed")
                yield sys.stdout
                sys.stdout.flush()
                return
            target = Path(path) if _is_device(path) else stack.enter_context(replacing(path))
            file: Any = stack.enter_context(target.open("wb"))
            if gzipped:  # With no name or time in it, the same text gives the same bytes.
                file = stack.enter_context(gzip.GzipFile("", "wb", _GZIP_LEVEL, file, mtime=0))
            yield stack.enter_context(io.TextIOWrapper(file, "utf-8", "backslashreplace", "\n"))
    except (OSError, KeyboardInterrupt, SystemExit) as error:
        # Python flushes as it exits, and would fail again, or wait on a reader that has stalled.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        if isinstance(error, BrokenPipeError):
            sys.exit(_EXIT_READER_LEFT)
        if isinstance(error, OSError):
            raise MemmError(f"cannot write {path or 'the output'}: {error.strerror}") from None
        raise


def _is_device(path: File) -> bool:
    return Path(path).exists() and not Path(path).is_file()
