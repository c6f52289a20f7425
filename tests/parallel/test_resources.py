"""Sharing a host's cores and memory, and what `doctor` says of them."""

import json
import os
import sys

import pytest

from memm_mpi.threads import usable_cores
from tests.parallel.support import IS_OPEN_MPI, memm_mpi_after
from tests.support import HELD_OUT, MEMM_MPI, ROOT, only_error, run

mpi = pytest.mark.mpi
CORES = len(usable_cores())


@mpi
@pytest.mark.parametrize("ranks", [1, 2, pytest.param(3, marks=pytest.mark.slow)])
def test_the_local_script_divides_the_cores_between_ranks(ranks, tmp_path):
    log = run(ROOT / "launch" / "local.sh", ranks, HELD_OUT, cwd=tmp_path).stderr
    assert log.count(f"ranks: {ranks}, threads each: {max(1, CORES // ranks)}.") == 1


@pytest.mark.skipif(CORES < 2 or not hasattr(os, "sched_setaffinity"), reason="needs binding")
def test_a_process_bound_to_one_core_takes_one_thread_and_warns_of_more(tmp_path):
    bound = memm_mpi_after(f"import os; os.sched_setaffinity(0, [{min(usable_cores())}])")
    assert "threads each: 1." in run(*bound, "train", HELD_OUT, cwd=tmp_path).stderr
    assert "--bind-to none" in run(*bound, "train", HELD_OUT, "--threads", 2, cwd=tmp_path).stderr


@mpi
@pytest.mark.slow
def test_a_model_that_cannot_fit_on_one_rank_is_refused(tmp_path):
    rows = (f"word{n}\tT{n % 200}\n" + "\n" * (n % 10 == 9) for n in range(60_000))
    (tmp_path / "wide.txt").write_text("".join(rows))
    limited = memm_mpi_after("""
import psutil, resource
from mpi4py import MPI
if MPI.COMM_WORLD.rank == 0:
    limit = psutil.Process().memory_info().vms + 2 * 10**9
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
""")
    arguments = "train", "wide.txt", "--task", "tag", "--pairs", "all", "--threads", 1
    message = only_error(run(*limited, *arguments, ranks=2, status=1, cwd=tmp_path))
    assert "not enough memory" in message and "on rank 0" in message and "--min-count" in message


@mpi
def test_ranks_on_one_host_count_their_memory_together():
    program = """
import pytest
from memm_mpi import MemmError
from memm_mpi.parallel import launch, resources
comm = launch.launched_communicator()
most = resources._free_on_host() * 2 // 3
resources.require_memory(comm, most if comm.is_root else 0, "one", "")
with pytest.raises(MemmError, match="on host"):
    resources.require_memory(comm, most, "all", "")
"""
    run(sys.executable, "-m", "mpi4py", "-c", program, ranks=3)


@mpi
def test_doctor_describes_the_job():
    report = json.loads(run("--bind-to", "none", MEMM_MPI, "doctor", "--json", ranks=2).stdout)
    assert report["mpi_library"].startswith("Open MPI" if IS_OPEN_MPI else "MPICH")
    assert (report["ranks"], len(report["hosts"]), report["differences"]) == (2, 1, {})
    assert [process["cores"] for process in report["processes"]] == [CORES, CORES]
    assert report["allreduce_bytes_per_second"] > 0


@mpi
def test_doctor_finds_versions_that_differ():
    older = memm_mpi_after("import memm_mpi; memm_mpi.__version__ = '0.0.1'")
    report = run(MEMM_MPI, "doctor", ":", "-n", 1, *older, "doctor", ranks=2).stdout
    assert "memm-mpi differs: 0.0.1 on ranks 2" in " ".join(report.split())


@mpi
def test_doctor_alone():
    assert "needs two ranks" in run(MEMM_MPI, "doctor").stdout
