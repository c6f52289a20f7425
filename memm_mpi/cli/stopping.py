"""The ways to ask a training job to save and stop: signals, and a file."""

import os
import signal
from contextlib import suppress
from pathlib import Path
from threading import Event

from memm_mpi.cli.signals import STOP_REQUESTS, replay_stop_requests
from memm_mpi.parallel.launch import launched_rank


class StopRequest(Event):
    """Set by a signal, or for as long as `file` exists. Only rank 0 looks for the file."""

    def __init__(self, file: str | None) -> None:
        super().__init__()
        self._file = Path(file) if file and not launched_rank() else None

    def is_set(self) -> bool:
        return super().is_set() or bool(self._file and os.access(self._file, os.F_OK))

    def acknowledge(self) -> None:
        """Removing the file tells its maker that the run is saved, and lets the next run go on."""
        if self._file:
            with suppress(OSError):
                self._file.unlink()

    def watch_signals(self, can_save: bool) -> None:
        handler = self._save_and_stop if can_save else _carry_on
        for number in (*STOP_REQUESTS, *([signal.SIGTERM, signal.SIGINT] if can_save else [])):
            signal.signal(number, handler)
        replay_stop_requests()

    def _save_and_stop(self, number: int, _: object) -> None:
        self.set()
        if number == signal.SIGINT:  # A second Ctrl-C does not wait.
            signal.signal(number, signal.default_int_handler)


def _carry_on(_number: int, _frame: object) -> None:
    if not launched_rank():  # Not with `say`: we may have interrupted it, and it would fail.
        os.write(2, b"SIGUSR1 is for train --checkpoint; carrying on.\n")
