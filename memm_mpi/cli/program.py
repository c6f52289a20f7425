"""The group of commands, and how a run of one ends."""

import io
import logging
import os
import signal
import sys
import time
import warnings
from collections import Counter

import click

from memm_mpi import __version__
from memm_mpi.cli import (
    adapt,
    convert,
    doctor,
    evaluate,
    inspect,
    segment,
    setup,
    suggest,
    tag,
    train,
)
from memm_mpi.cli.output import say
from memm_mpi.cli.ranks import take_part
from memm_mpi.errors import Interrupted, MemmError, describe_failure
from memm_mpi.parallel.launch import StrandedRank, launched_rank, launched_size

EXIT_SAVED = 75  # EX_TEMPFAIL: try again, with --resume.

# Under a launcher. Any other command is left to rank 0.
_COLLECTIVE = train.train, train.featurize, doctor.doctor
_DIVIDED = adapt.adapt, segment.segment, tag.tag


class _Commands(click.Group):
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, chosen, arguments = super().resolve_command(ctx, args)
        if chosen and not ctx.resilient_parsing:
            if chosen not in _COLLECTIVE:  # Before parsing, which may fail in only some ranks.
                take_part(ctx, args, divides=chosen in _DIVIDED)
            _warn_of_repeats(ctx, chosen, arguments)
        return name, chosen, arguments


def _warn_of_repeats(parent: click.Context, chosen: click.Command, arguments: list[str]) -> None:
    """click keeps the last value of a flag that takes one, and says nothing of the rest."""
    # Errors are left to the real parse. Without the parent, the command would forget -h for good.
    trial = click.Context(chosen, parent, resilient_parsing=True)
    values, _, given = chosen.make_parser(trial).parse_args(list(arguments))
    for option, times in Counter(given).items():
        if (
            times > 1
            and isinstance(option, click.Option)
            and not (option.multiple or option.is_flag)
        ):
            say(
                f"memm-mpi: warning: {'/'.join(option.opts)} takes one value but was given"
                f" {times} times. Only the last is used: {values[str(option.name)]}"
            )


@click.group(
    cls=_Commands,
    commands=[
        train.train,
        train.featurize,
        segment.segment,
        tag.tag,
        adapt.adapt,
        suggest.suggest,
        evaluate.evaluate,
        convert.convert,
        inspect.inspect,
        setup.setup,
        doctor.doctor,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, prog_name="memm-mpi")
def command() -> None:
    """Train maximum-entropy Markov models, alone or over MPI, to segment and tag text.

    \b
    Example:
      echo 今天天气很好 | memm-mpi segment
      mpirun -n 2 memm-mpi train corpus.txt -o model.h5
      memm-mpi segment -m model.h5 text.txt
    """


def run() -> None:
    # We use no BLAS, and its idle threads would only slow the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    warnings.showwarning = lambda message, *_, **__: say(f"memm-mpi: warning: {message}")
    logger = logging.getLogger("memm_mpi")
    logger.addHandler(_Notes())
    logger.setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # So as to clean up.
    status = _exit_status()
    if status and launched_size() != 1 and launched_rank():
        time.sleep(0.5)  # A launcher ends the job at its first failure. Let rank 0 speak first.
    sys.exit(status)


def _exit_status() -> int:
    try:
        command.main(prog_name="memm-mpi", standalone_mode=False)
        if sys.stdout:
            sys.stdout.flush()
    except click.ClickException as error:
        if not launched_rank():
            error.show()
        return error.exit_code
    except Interrupted as stop:
        say(str(stop))
        return EXIT_SAVED
    except click.Abort:
        say("memm-mpi: interrupted")
        return 128 + signal.SIGINT
    except StrandedRank as error:  # Rank 0 cannot know of it, so this rank must speak.
        print(f"memm-mpi: error: {error}", file=sys.stderr, flush=True)
        return 1
    except (MemmError, MemoryError) as error:
        say(f"memm-mpi: error: {describe_failure(error)}")
        return 1
    return 0


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())
