import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from memm_mpi.bundled import bundled_file
from memm_mpi.cli import options
from memm_mpi.cli.closing import closing_summary
from memm_mpi.cli.output import say
from memm_mpi.cli.overwriting import (
    STANDARD_INPUT,
    refuse_overwriting,
    refuse_replacing_text,
    refuse_standard_output,
)
from memm_mpi.cli.progress import showing_progress
from memm_mpi.cli.ranks import check_standard_input
from memm_mpi.cli.stopping import StopRequest
from memm_mpi.errors import InputError, Interrupted
from memm_mpi.parallel.launch import launched_communicator
from memm_mpi.settings import OPTIONS, Settings

if TYPE_CHECKING:
    from memm_mpi.model import Model
    from memm_mpi.training.job import Job


@click.command()
@click.argument("corpus", nargs=-1)
@click.option("-o", "--output", metavar="MODEL.h5", help="The model file. By default model.h5.")
@options.settings(OPTIONS)
@click.option(
    "--stop-file", metavar="FILE", help="Once this file exists, save the checkpoint and stop."
)
def train(corpus: tuple[str, ...], output: str | None, stop_file: str | None, **flags: Any) -> None:
    """Train a model on corpus files (- is standard input) or a feature store.

    With no corpus, train on the bundled sample and write sample-model.h5.

    \b
    Example:
      mpirun -n 2 memm-mpi train corpus.txt -o model.h5
    """
    settings = Settings(**flags)
    path = output or ("model.h5" if corpus else "sample-model.h5")
    files = corpus or (_sample(settings),)
    with _job(settings, files, path, stop_file) as job:
        if not output:  # Only a model that is named with -o is fine-tuned in place.
            job.comm.from_root(lambda: _refuse_replacing_init(path, settings))
        if not corpus and settings.init:
            say(
                f"memm-mpi: warning: no corpus was given, so {settings.init} is fine-tuned on the"
                " bundled toy sample. Name a corpus to fine-tune it on your own text."
            )
        elif not corpus:
            say("No corpus was given, so training on the bundled sample.")
        with showing_progress() as job.progress:
            model = job.train_into(files, path)
    if job.comm.is_root:
        for line in (*_closing_lines(model, settings), f"Wrote {path}."):
            say(line)


def _closing_lines(model: "Model", settings: Settings) -> Iterator[str]:
    if settings.task == "pos" and model.tagger:
        for name, part in ("Segmenter", model), ("Tagger", model.tagger):
            yield from (f"{name}: {line}" for line in closing_summary(part.training))
    else:
        yield from closing_summary(model.training)


@click.command()
@click.argument("corpus", nargs=-1, required=True)
@click.option("-o", "--output", metavar="FEATURES.h5", required=True, help="The feature store.")
@options.settings(
    [*(name for name, each in OPTIONS.items() if each.shapes_features), "threads", "scratch"]
)
def featurize(corpus: tuple[str, ...], output: str, **flags: Any) -> None:
    """Extract features once, to train on many times.

    \b
    Example:
      mpirun -n 2 memm-mpi featurize corpus.txt -o features.h5
      mpirun -n 3 memm-mpi train features.h5 --l2 0.5
    """
    settings = Settings(**flags)
    with _job(settings, corpus, output) as job:
        job.comm.from_root(lambda: refuse_overwriting(output, [settings.init]))
        sentences = job.featurize(corpus, output).origin.sentences
    say(f"Wrote the features of {sentences:,} sentences to {output}.")


@contextmanager
def _job(
    settings: Settings, corpus: Sequence[str], output: str, stop_file: str | None = None
) -> Iterator["Job"]:
    stop = StopRequest(stop_file)
    stop.watch_signals(can_save=bool(settings.checkpoint))
    from memm_mpi.training.job import Job

    comm = launched_communicator()
    _warn_if_bound(settings.threads)
    with comm.guard():
        if init := settings.init:
            settings = replace(settings, init=comm.from_root(lambda: options.model_file(str(init))))
        comm.from_root(lambda: _check_files(settings, corpus, output, stop_file))
        try:
            yield Job(settings, comm, interruption=stop)
        except Interrupted:
            stop.acknowledge()
            raise


def _sample(settings: Settings) -> str:
    from memm_mpi.tasks import TASKS

    if settings.task == "pos":
        raise InputError("--task pos has no bundled sample: name a word/POS or CoNLL-U corpus")
    if not (sample := TASKS[settings.task or "segment"].sample):
        raise InputError(f"--task {settings.task} has no bundled sample: name a corpus")
    return str(bundled_file(sample))


def _warn_if_bound(threads: int | None) -> None:
    """Open MPI binds each rank to one core unless told otherwise, and threads then gain nothing."""
    from memm_mpi.threads import usable_cores

    cores = len(usable_cores())
    if threads and cores < min(threads, os.cpu_count() or 1):
        say(
            f"memm-mpi: warning: --threads is {threads}, but this process may use only {cores} of"
            " the host's cores. Give mpirun --bind-to none, or srun --cpus-per-task."
        )


def _check_files(
    settings: Settings, corpus: Sequence[str], output: str, stop_file: str | None
) -> None:
    refuse_standard_output(output, settings.checkpoint)
    inputs = [*corpus, *settings.lexicon, settings.dev, settings.templates]
    check_standard_input(inputs)
    refuse_overwriting(output, inputs)
    checkpoints = settings.checkpoint, settings.tagger_checkpoint
    for checkpoint in checkpoints:
        refuse_overwriting(checkpoint, [*inputs, output, settings.init])
    if STANDARD_INPUT.intersection(inputs):
        refuse_replacing_text(output)
    if stop_file:
        refuse_overwriting(stop_file, [*inputs, output, settings.init, *checkpoints])
        _check_stop_file(stop_file, settings)


def _refuse_replacing_init(output: str, settings: Settings) -> None:
    try:
        refuse_overwriting(output, [settings.init])
    except InputError:
        raise InputError(
            f"the default output, {output}, would overwrite the --init model. Name another with -o,"
            f" or give -o {output} to fine-tune it in place"
        ) from None


def _check_stop_file(path: str, settings: Settings) -> None:
    if not settings.checkpoint:
        raise InputError("--stop-file needs --checkpoint FILE")
    with suppress(OSError):
        if Path(path).stat().st_size or not Path(path).is_file():
            raise InputError(f"--stop-file would remove {path}, which is not an empty file")
