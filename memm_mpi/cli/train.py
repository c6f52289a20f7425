import os
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any

import click

from memm_mpi.cli import options
from memm_mpi.cli.output import refuse_overwriting, say
from memm_mpi.cli.progress import closing_summary, showing_progress
from memm_mpi.errors import InputError
from memm_mpi.parallel.launch import launched_rank, launched_team
from memm_mpi.settings import OPTIONS, File, Settings

if TYPE_CHECKING:
    from memm_mpi.training.job import Job

_SAMPLES = {"segment": "sample.txt", "tag": "sample_chunks.txt"}


@click.command()
@click.argument("corpus", nargs=-1)
@click.option("-o", "--output", metavar="MODEL.h5", help="The model file. By default model.h5.")
@options.settings(OPTIONS)
def train(corpus: tuple[str, ...], output: str | None, **flags: Any) -> None:
    """Train a model on corpus files (- is standard input) or a feature store.

    With no corpus, train on the bundled sample and write sample-model.h5.

    \b
    Example:
      mpirun -n 2 memm-mpi train corpus.txt -o model.h5
    """
    from memm_mpi.atomic import check_writable

    settings = Settings(**flags)
    path = output or ("model.h5" if corpus else "sample-model.h5")
    with _job(settings, corpus, path) as job:
        if not corpus:
            say("No corpus was given, so training on the bundled sample.")
            corpus = (
                str(Path(__file__).parents[1] / "data" / _SAMPLES[settings.task or "segment"]),
            )
        job.team.from_root(lambda: check_writable(path))
        with showing_progress() as job.progress:
            model = job.train(corpus)
        job.team.from_root(lambda: model.save(path) if model else None)
    if model:
        for line in (*closing_summary(model.training), f"Wrote {path}."):
            say(line)


@click.command()
@click.argument("corpus", nargs=-1, required=True)
@click.option("-o", "--output", metavar="FEATURES.h5", required=True, help="The feature store.")
@options.settings([*(name for name, each in OPTIONS.items() if each.shapes_features), "threads"])
def featurize(corpus: tuple[str, ...], output: str, **flags: Any) -> None:
    """Extract features once, to train on many times.

    \b
    Example:
      mpirun -n 2 memm-mpi featurize corpus.txt -o features.h5
      mpirun -n 3 memm-mpi train features.h5 --l2 0.5
    """
    with _job(Settings(**flags), corpus, output) as job:
        sentences = job.featurize(corpus, output).origin["sentences"]
    say(f"Wrote the features of {sentences:,} sentences to {output}.")


@contextmanager
def _job(settings: Settings, corpus: Sequence[str], output: str) -> Iterator["Job"]:
    interruption = _watch_signals(settings)  # First, because unhandled they would kill the job.
    from memm_mpi.training.job import Job

    team = launched_team()
    _warn_if_bound(settings.threads)
    with team.guard():
        team.from_root(lambda: _check_files(settings, corpus, output))
        yield Job(settings, team, interruption=interruption)


def _watch_signals(settings: Settings) -> Event:
    interruption = Event()

    def save_and_stop(number: int, _: object) -> None:
        interruption.set()
        if number == signal.SIGINT:  # A second Ctrl-C does not wait.
            signal.signal(number, signal.default_int_handler)

    def carry_on(*_: object) -> None:
        if not launched_rank():  # Not with `say`: we may have interrupted it, and it would fail.
            os.write(2, b"SIGUSR1 is for train --checkpoint; carrying on.\n")

    if settings.checkpoint:
        for number in (signal.SIGUSR1, signal.SIGTERM, signal.SIGINT):
            signal.signal(number, save_and_stop)
    else:
        signal.signal(signal.SIGUSR1, carry_on)
    return interruption


def _warn_if_bound(threads: int | None) -> None:
    """Open MPI binds each rank to one core unless told otherwise, and threads then gain nothing."""
    from memm_mpi.threads import usable_cores

    cores = len(usable_cores())
    if threads and cores < min(threads, os.cpu_count() or 1):
        say(
            f"memm-mpi: warning: --threads is {threads}, but this process may use only {cores} of"
            " the host's cores. Give mpirun --bind-to none, or srun --cpus-per-task."
        )


def _check_standard_input(inputs: Sequence[File | None]) -> None:
    """Launchers pass it on badly: they lose its end, repeat parts of it, or give up."""
    if "-" not in inputs:
        return
    remedy = "give a file or a named pipe"
    if "PRTE_LAUNCHED" in os.environ:
        raise InputError(f"Open MPI 5's mpirun does not pass standard input on reliably: {remedy}")
    if "MPI_LOCALNRANKS" in os.environ:
        say(f"memm-mpi: warning: MPICH's mpirun may fail past 64 KB of standard input: {remedy}")


def _check_files(settings: Settings, corpus: Sequence[str], output: str) -> None:
    if "-" in (output, settings.checkpoint):
        raise InputError("an HDF5 file cannot go to standard output: give it a name")
    inputs = [*corpus, *settings.lexicon, settings.dev, settings.templates]
    _check_standard_input(inputs)
    refuse_overwriting(output, inputs)
    refuse_overwriting(settings.checkpoint, [*inputs, output, settings.init])
