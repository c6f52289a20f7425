"""Paths, real processes with a time-out, and the command line."""

import os
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Timer

import psutil
import pytest

from tests.in_process import run_main

ROOT = Path(__file__).parents[1]
SAMPLE = ROOT / "data" / "sample.txt"
HELD_OUT = ROOT / "data" / "sample_heldout.txt"
CHUNKS = ROOT / "data" / "sample_chunks.txt"
CHUNK_TEMPLATES = ROOT / "data" / "templates" / "conll2000.txt"
INPUTS = ROOT / "tests" / "inputs"

BIN = Path(sys.executable).parent
MEMM_MPI = BIN / "memm-mpi"
TIME_OUT = 180

# Marks for a case that compiles kernels which no other needs. Those take seconds for each tag count
# and model type, so it is slow, except to `make test-checked`, whose very job is to run them.
OWN_KERNELS = [] if os.environ.get("MEMM_MPI_KERNELS") == "checked" else [pytest.mark.slow]


def sentences_of(path):
    return [line.split() for line in path.read_text("utf-8").splitlines() if line.strip()]


def environment(**extra):
    """Ours, as a user would have it, and with leave for Open MPI to crowd a small machine."""
    hidden = ("PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE")
    return {name: value for name, value in os.environ.items() if name not in hidden} | {
        "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
        "OMPI_ALLOW_RUN_AS_ROOT": "1",
        "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
        "OMPI_MCA_btl": "self,sm",
        "OMPI_MCA_pml": "ob1",
        "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
        **{name: str(value) for name, value in extra.items()},
    }


def launched(ranks, *command):
    """The command line that runs `command` under mpirun, or alone if `ranks` is None."""
    return [str(part) for part in (*([BIN / "mpirun", "-n", ranks] if ranks else []), *command)]


@contextmanager
def started(*command, ranks=None, env=None, **options):
    """A running process. It is killed, with its descendants, at the block's end or the time-out."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(
        launched(ranks, *command),
        env=environment(**(env or {})),
        encoding="utf-8",
        errors="replace",
        **pipes | options,
    ) as process:
        watchdog = Timer(TIME_OUT, _kill_family, [process])
        watchdog.start()
        try:
            yield process
        finally:
            timed_out = watchdog.finished.is_set()
            watchdog.cancel()
            _kill_family(process)
            assert not timed_out, f"{process.args} ran for over {TIME_OUT} s"


def _kill_family(process):
    # One by one: ranks have process groups of their own, and Open MPI's outlive their launcher.
    if process.poll() is None:
        for child in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                child.kill()
        process.kill()


def run(*command, status=0, input="", **options):
    """Run to the end and check the exit status, unless `status` is None."""
    with started(*command, **options) as process:
        stdout, stderr = process.communicate(input)
    result = subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)
    return _checked(result, status)


def cli(*arguments, status=0, ranks=None, env=None, **options):
    """A command, in this process unless it has ranks or an environment of its own.

    For a real process without either, use `run(MEMM_MPI, ...)`.
    """
    if ranks or env:
        return run(MEMM_MPI, *arguments, status=status, ranks=ranks, env=env, **options)
    return _checked(run_main(*arguments, **options), status)


def _checked(result, status):
    assert status in (None, result.returncode), f"status {result.returncode}: {result.stderr}"
    return result


def refusal(*arguments, **options):
    """The one error line of a command that must fail."""
    return only_error(cli(*arguments, status=None, **options))


def only_error(result):
    errors = [line for line in result.stderr.splitlines() if line.startswith("memm-mpi: error")]
    assert result.returncode != 0
    assert len(errors) == 1 and "Traceback" not in result.stderr, result.stderr
    return errors[0]
