"""The command line, run in this process as if it had one of its own."""

import logging
import os
import signal
import subprocess
import sys
import threading
import warnings
from contextlib import ExitStack, chdir, contextmanager
from tempfile import TemporaryFile
from unittest.mock import patch

from memm_mpi.cli import main

HIDDEN_BY_PYTHON = DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning


def run_main(*arguments, input="", cwd=".", stdin=None, stdout=None):
    """Like `subprocess.run`. `stdin` and `stdout` are open files to redirect them to."""
    argv = ["memm-mpi", *map(str, arguments)]
    with TemporaryFile() as given, TemporaryFile() as output, TemporaryFile() as log:
        given.write(input.encode())
        given.seek(0)
        with (
            chdir(cwd),
            patch.dict(os.environ),
            patch.object(sys, "argv", argv),
            _redirected("stdin", 0, "r", stdin or given),
            _redirected("stdout", 1, "w", stdout or output),
            _redirected("stderr", 2, "w", log),
            _own_signal_handlers(),
            _own_logging(),
            _own_warnings(),
        ):
            status = _exit_status()
        return subprocess.CompletedProcess(argv, status, _text_of(output), _text_of(log))


def _exit_status():
    earlier = set(threading.enumerate())
    try:
        main()
    except SystemExit as end:
        if end.code in (128 + signal.SIGINT, 128 + signal.SIGTERM):
            raise KeyboardInterrupt from end  # The signal was meant for pytest.
        return end.code or 0
    finally:
        for thread in set(threading.enumerate()) - earlier:
            thread.join(1)  # A reader left behind would take the next command's input.
    return 0


def _text_of(file):
    file.seek(0)
    return file.read().decode(errors="replace")


@contextmanager
def _redirected(name, descriptor, mode, file):
    """Both the stream and its descriptor, for commands use either."""
    with ExitStack() as stack:
        saved = os.dup(descriptor)
        stack.callback(os.close, saved)
        stack.callback(os.dup2, saved, descriptor)
        os.dup2(file.fileno(), descriptor)
        stream = stack.enter_context(open(descriptor, mode, encoding="utf-8", closefd=False))
        stream.buffer.raw.name = f"<{name}>"
        stack.enter_context(patch.object(sys, name, stream))
        yield


@contextmanager
def _own_signal_handlers():
    handlers = {number: signal.getsignal(number) for number in signal.valid_signals()}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            if signal.getsignal(number) != handler:
                signal.signal(number, handler)


@contextmanager
def _own_logging():
    logger = logging.getLogger("memm_mpi")
    with ExitStack() as stack:
        stack.callback(logger.setLevel, logger.level)
        stack.enter_context(patch.object(logger, "handlers", list(logger.handlers)))
        yield


@contextmanager
def _own_warnings():
    with warnings.catch_warnings():
        warnings.resetwarnings()
        for category in HIDDEN_BY_PYTHON:
            warnings.simplefilter("ignore", category)
        yield
