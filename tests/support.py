"""Paths, and real processes with a time-out."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
SAMPLE = ROOT / "data" / "sample.txt"
HELD_OUT = ROOT / "data" / "sample_heldout.txt"
CHUNKS = ROOT / "data" / "sample_chunks.txt"
INPUTS = ROOT / "tests" / "inputs"

BIN = Path(sys.executable).parent
MEMM_MPI = BIN / "memm-mpi"
TIME_OUT = 180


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


def run(*command, ranks=None, status=0, input="", cwd=None, env=None):
    """Run to the end and check the exit status, unless `status` is None."""
    result = subprocess.run(
        launched(ranks, *command),
        input=input,
        cwd=cwd,
        env=environment(**(env or {})),
        capture_output=True,
        encoding="utf-8",
        errors="replace",
        timeout=TIME_OUT,
    )
    assert status in (None, result.returncode), result.stderr
    return result


def cli(*arguments, **options):
    return run(MEMM_MPI, *arguments, **options)


def refusal(*arguments, **options):
    """The one error line of a command that must fail."""
    result = cli(*arguments, status=None, **options)
    errors = [line for line in result.stderr.splitlines() if line.startswith("memm-mpi: error")]
    assert result.returncode != 0
    assert len(errors) == 1 and "Traceback" not in result.stderr, result.stderr
    return errors[0]
