"""Timing whole processes, and calls."""

import atexit
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any, NamedTuple, TypeVar

Key = TypeVar("Key")
Result = TypeVar("Result")

ROOT = Path(__file__).parents[1]
TIME_OUT = ("timeout", "--foreground", "--kill-after=5", "900")
_ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name not in ("PYTHONUNBUFFERED", "PYTHONDONTWRITEBYTECODE")
} | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
# GNU time around each rank. A direct child's peak would count this process's memory too.
_NOTE_PEAK = 'exec /usr/bin/time -f %M -o "$0/${PMI_RANK:-${OMPI_COMM_WORLD_RANK:-0}}" "$@"'

_SCRATCH = Path(tempfile.mkdtemp(prefix="memm-mpi-benchmark-"))
atexit.register(shutil.rmtree, _SCRATCH, ignore_errors=True)
_numbers = itertools.count()


class Run(NamedTuple):
    seconds: float
    peaks: list[int]  # Resident bytes, by rank.
    output: Path


def scratch(name: str) -> Path:
    """A new path in a folder that is removed on exit."""
    return _SCRATCH / f"{next(_numbers)}-{name}"


def mpirun(ranks: int) -> tuple[str, ...]:
    return (*TIME_OUT, "mpirun", "-n", str(ranks)) if ranks > 1 else ()


def run(*command: object, launcher: Sequence[str] = (), **variables: str) -> Run:
    peaks, output = scratch("peaks"), scratch("output")
    peaks.mkdir()
    program = shutil.which(str(command[0]), path=_ENVIRONMENT["PATH"])  # Other hosts lack our PATH.
    words = list(map(str, [*launcher, "sh", "-c", _NOTE_PEAK, peaks, program, *command[1:]]))
    with output.open("wb") as stream:
        start = perf_counter()
        done = subprocess.run(
            words,
            stdin=subprocess.DEVNULL,
            stdout=stream,
            stderr=subprocess.PIPE,
            cwd=ROOT,
            env=_ENVIRONMENT | variables,
        )
        seconds = perf_counter() - start
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr.decode(errors='replace')}")
    by_rank = sorted(peaks.iterdir(), key=lambda path: int(path.name))
    return Run(seconds, [1024 * int(path.read_text()) for path in by_rank], output)


def seconds_to_first_line(*command: object, text: str) -> float:
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    start = perf_counter()
    with subprocess.Popen(list(map(str, command)), env=_ENVIRONMENT, **pipes) as process:
        process.stdin.write(f"{text}\n".encode())
        process.stdin.close()
        if not process.stdout.readline():
            raise RuntimeError(f"{command} printed nothing:\n{process.stderr.read().decode()}")
        return perf_counter() - start


def seconds_of(call: Callable[..., object], *arguments: object) -> float:
    start = perf_counter()
    call(*arguments)
    return perf_counter() - start


def interleave(trials: Mapping[Key, Callable[[], Result]], repeats: int) -> dict[Key, list[Result]]:
    """Run each in turn, round after round, so that a slow spell falls on all alike."""
    rounds = [{key: trial() for key, trial in trials.items()} for _ in range(repeats)]
    return {key: [results[key] for results in rounds] for key in trials}


def medians(trials: Mapping[Key, Callable[[], float]], repeats: int) -> dict[Key, float]:
    return {key: median(values) for key, values in interleave(trials, repeats).items()}


def median_runs(
    trials: Mapping[Key, Callable[[], Result]], repeats: int, by: Callable[[Any], float]
) -> dict[Key, Result]:
    """Of each trial, the run in the middle."""
    results = interleave(trials, repeats)
    return {key: sorted(runs, key=by)[repeats // 2] for key, runs in results.items()}
