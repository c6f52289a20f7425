"""Putting the stock model into the cache once, however many ask for it at the same time."""

import logging
from pathlib import Path

from memm_mpi.atomic import check_writable
from memm_mpi.file_lock import turn_to_make
from memm_mpi.stock import sources
from memm_mpi.stock.recipe import train_stock_model, train_stock_tagger
from memm_mpi.training.optimise.stopping import Progress

_RECIPES = {
    "model": (train_stock_model, (sources.CORPUS, sources.DICTIONARY)),
    "tagger": (train_stock_tagger, (sources.CORPUS,)),
}
_REPORT_EVERY = 5  # Iterations.
_log = logging.getLogger(__name__)


def build_once(part: str, path: Path) -> None:
    sources.check_installed()
    with turn_to_make(path, on_waiting=_say_waiting):
        if path.exists():
            return
        check_writable(path)
        recipe, used = _RECIPES[part]
        # As warnings, so that a program that has not set up logging shows the terms too.
        _log.warning("Building the stock %s, once, from:", part)
        for line in sources.credit_lines(*used):
            _log.warning("  %s", line)
        recipe(_report).save(path)
        _log.warning("Wrote %s.", path)


def _say_waiting() -> None:
    _log.info("Waiting for the stock model, which is already being built.")


def _report(progress: Progress) -> None:
    if progress.iteration % _REPORT_EVERY == 0:
        _log.info(f"iteration {progress.iteration:3}  objective {progress.objective:,.0f}")
