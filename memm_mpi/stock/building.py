"""Putting the stock model into the cache once, however many ask for it at the same time."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from memm_mpi.atomic import check_writable
from memm_mpi.stock import sources
from memm_mpi.stock.recipe import train_stock_model, train_stock_tagger
from memm_mpi.training.optimise.stopping import Progress

_RECIPES = {"model": train_stock_model, "tagger": train_stock_tagger}
_REPORT_EVERY = 5  # Iterations.
_log = logging.getLogger(__name__)


def build_once(part: str, path: Path) -> None:
    sources.check_installed()
    with _turn_to_build(path.parent / "locks" / path.name):
        if path.exists():
            return
        check_writable(path)
        # As warnings, so that a program that has not set up logging shows the terms too.
        _log.warning("Building the stock %s, once, from:", part)
        for line in sources.credit_lines():
            _log.warning("  %s", line)
        _RECIPES[part](_report).save(path)
        _log.warning("Wrote %s.", path)


@contextmanager
def _turn_to_build(lock: Path) -> Iterator[None]:
    """The system frees the lock of a builder that dies.

    Where there are no locks, each builds. That only wastes time, as the file appears whole.
    """
    lock.parent.mkdir(parents=True, exist_ok=True)
    with lock.open("ab") as file, ExitStack() as held:
        with suppress(ImportError, OSError):
            import fcntl

            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                _log.info("Waiting for the stock model, which is already being built.")
                fcntl.flock(file, fcntl.LOCK_EX)
            # Closing the file would not free it, if the program has forked meanwhile.
            held.callback(fcntl.flock, file, fcntl.LOCK_UN)
        yield


def _report(progress: Progress) -> None:
    if progress.iteration % _REPORT_EVERY == 0:
        _log.info(f"iteration {progress.iteration:3}  objective {progress.objective:,.0f}")
