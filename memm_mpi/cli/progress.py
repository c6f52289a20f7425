"""What `train` and `adapt` say while they run."""

import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from memm_mpi.cli.output import say
from memm_mpi.parallel.launch import launched_size

if TYPE_CHECKING:
    from memm_mpi.training.optimise.stopping import Progress

_SECONDS_BETWEEN_LINES = 5


@contextmanager
def showing_progress() -> Iterator[Callable[["Progress"], None]]:
    if not _is_live():
        yield lambda progress: say(f"iteration {progress.iteration:3}  {_describe(progress)}")
        return
    with ExitStack() as stack:
        bars: list[Any] = []

        def show(progress: "Progress") -> None:
            if not bars:  # Only now, to come after the notes on the corpus.
                bars.append(stack.enter_context(_bar("iteration {n} [{elapsed}]  {desc}")))
            bars[0].set_description_str(_describe(progress), refresh=False)
            bars[0].update(progress.iteration - bars[0].n)

        yield show


@contextmanager
def showing_characters() -> Iterator[Callable[[int], object]]:
    """To be called with each number of characters that has been read."""
    if _is_live():
        with _bar("{n:,} characters [{elapsed}]", leave=False) as bar:
            yield bar.update
        return
    total, said_at = 0, time.monotonic()

    def show(characters: int) -> None:
        nonlocal total, said_at
        total += characters
        if time.monotonic() > said_at + _SECONDS_BETWEEN_LINES:
            say(f"{total:,} characters")
            said_at = time.monotonic()

    yield show


def _is_live() -> bool:
    """A live bar on a terminal. Plain lines in a log, and under a launcher, which hides which."""
    return sys.stderr.isatty() and launched_size() == 1


def _bar(form: str, leave: bool = True) -> Any:
    from tqdm import tqdm

    # A container's terminal may report no size, and tqdm would then draw nothing.
    width = (os.get_terminal_size(sys.stderr.fileno()).columns or 100) - 1
    return tqdm(bar_format=form, ncols=width, nrows=2, leave=leave)


def _describe(progress: "Progress") -> str:
    dev = "" if progress.dev_score is None else f"  dev {progress.dev_score:.4f}"
    return (
        f"objective {progress.objective:,.2f}  gradient norm {progress.gradient_norm:.4g}{dev}"
        f"  {1 / max(progress.seconds, 1e-6):.1f} it/s"
    )
