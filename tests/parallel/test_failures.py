"""Whatever goes wrong, the job ends, says why once, and spoils no earlier file."""

import sys

import pytest

from tests.parallel.support import memm_mpi_after
from tests.support import HELD_OUT, ROOT, SAMPLE, cli, only_error, refusal, run

mpi = pytest.mark.mpi
NO_MPI = {"MPI4PY_LIBMPI": "/nonexistent/libmpi.so"}
# What srun sets, without --mpi, for a process that MPI then takes to be alone.
FIRST_OF_TWO = {"SLURM_STEP_NUM_TASKS": 2, "SLURM_PROCID": 0}

EARLIER = (ROOT / "tests" / "storage" / "released" / "1" / "checkpoint.h5").read_bytes()
WRITERS = {
    "model": ("train", SAMPLE, "--max-iter", 2, "-o", "earlier.h5"),
    "checkpoint": (
        "train",
        SAMPLE,
        "--max-iter",
        2,
        "--checkpoint",
        "earlier.h5",
        "--checkpoint-every",
        0,
    ),
    "store": ("featurize", SAMPLE, "-o", "earlier.h5"),
}


def with_small_disk(at_the_limit):
    """No file may pass 200 kB. At that point the kernel either fails the write or kills."""
    return memm_mpi_after(f"""
import resource, signal
from mpi4py import MPI  # First, for it keeps shared memory in files.
resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
signal.signal(signal.SIGXFSZ, signal.{at_the_limit})
""")


@mpi
@pytest.mark.parametrize("kind", WRITERS)
def test_a_full_disk_leaves_the_earlier_file(kind, tmp_path):
    (tmp_path / "earlier.h5").write_bytes(EARLIER)
    result = run(*with_small_disk("SIG_IGN"), *WRITERS[kind], ranks=2, status=1, cwd=tmp_path)
    assert "cannot write earlier.h5: File too large" in only_error(result)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"earlier.h5": EARLIER}


@mpi
@pytest.mark.parametrize("kind", ["model", "checkpoint"])
def test_a_kill_while_saving_leaves_the_earlier_file(kind, tmp_path):
    (tmp_path / "earlier.h5").write_bytes(EARLIER)
    result = run(*with_small_disk("SIG_DFL"), *WRITERS[kind], ranks=2, status=None, cwd=tmp_path)
    (temporary,) = tmp_path.glob(".earlier.h5.*.part")
    assert result.returncode != 0 and temporary.stat().st_size > 0
    assert (tmp_path / "earlier.h5").read_bytes() == EARLIER


@mpi
@pytest.mark.parametrize("flag", ["--output", "--checkpoint"])
def test_an_unwritable_file_fails_before_the_corpus_is_read(flag, tmp_path):
    result = cli("train", SAMPLE, flag, "missing/file.h5", ranks=2, status=1, cwd=tmp_path)
    assert "cannot write missing/file.h5" in only_error(result)
    assert SAMPLE.name not in result.stderr


@mpi
@pytest.mark.parametrize("rank", [pytest.param(0, marks=pytest.mark.slow), 2])
def test_an_error_on_one_rank_ends_the_job_with_one_message(rank, tmp_path):
    failing = memm_mpi_after(f"""
from memm_mpi.parallel.launch import launched_rank
from memm_mpi.training.objective.objective import Objective
if launched_rank() == {rank}:
    Objective.evaluate = lambda self: bytearray(1 << 60)
""")
    result = run(*failing, "train", SAMPLE, ranks=3, status=None, cwd=tmp_path)
    assert only_error(result) == f"memm-mpi: error on rank {rank}: out of memory"
    assert not list(tmp_path.iterdir())


@mpi
def test_a_usage_error_is_shown_once():
    assert cli("train", "--l3", ranks=3, status=2).stderr.count("No such option") == 1


@mpi
def test_a_launcher_that_mpi_cannot_see_is_refused(tmp_path):
    message = refusal("train", env=FIRST_OF_TWO, cwd=tmp_path)
    assert "started 2 processes" in message and "--mpi=pmi2" in message
    cli("train", HELD_OUT, env=FIRST_OF_TWO | {"MEMM_MPI_ALONE": 1}, cwd=tmp_path)


@mpi
def test_a_launcher_without_an_mpi_library_is_refused(tmp_path):
    assert "no MPI library" in refusal("train", ranks=2, env=NO_MPI, cwd=tmp_path)


def test_one_process_needs_no_mpi_library_even_in_a_slurm_allocation(tmp_path):
    options = {"env": NO_MPI | {"SLURM_NTASKS": 2, "SLURM_PROCID": 0}, "cwd": tmp_path}
    run(sys.executable, "-c", "from mpi4py import MPI", status=1, **options)
    cli("train", **options)
    words = cli("segment", "-m", "sample-model.h5", input="我们喜欢他\n", **options).stdout
    assert words == "我们  喜欢  他\n"
    assert "none, so training uses" in cli("doctor", **options).stdout
