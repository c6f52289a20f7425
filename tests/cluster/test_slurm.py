import re

import pytest

import memm_mpi
from memm_mpi import Model
from tests.cluster.slurm import slurm, wait_until
from tests.parallel.support import IS_OPEN_MPI, assert_close
from tests.support import MEMM_MPI, ROOT, SAMPLE, only_error

pytestmark = pytest.mark.cluster


@pytest.fixture
def scheduler():
    with slurm() as client:
        yield client


@pytest.mark.parametrize(
    "launcher",
    [
        pytest.param("", id="mpirun"),
        pytest.param(
            "srun --mpi=pmi2", marks=pytest.mark.skipif(IS_OPEN_MPI, reason="PMI-2 is for MPICH")
        ),
    ],
)
def test_the_script_saves_requeues_and_resumes(scheduler, launcher, tmp_path):
    corpus, log = tmp_path / "corpus.txt", tmp_path / "log"
    corpus.write_bytes(SAMPLE.read_bytes() * 100)  # Enough that the signal comes in mid-run.
    log.touch()
    sbatch = "env", f"LAUNCHER={launcher}", "sbatch", "--parsable", "--ntasks-per-node=2"
    script = ROOT / "launch" / "slurm.sh", corpus, "--tol", 1e-7, "--threads", 1
    job = scheduler(*sbatch, "--output", log, *script, cwd=tmp_path).stdout.strip()

    def has(*facts):
        state = set(scheduler("scontrol", "show", "job", job).stdout.split())
        assert "JobState=FAILED" not in state, log.read_text()
        return set(facts) <= state

    wait_until(lambda: "Training" in log.read_text())
    scheduler("scancel", "--batch", "--signal=USR1", job)  # As the nearing time limit would.
    wait_until(lambda: has("JobState=PENDING", "Restarts=1"))
    assert not (tmp_path / "model.h5").exists()
    # Slurm would wait two minutes, and revokes a job that restarts in the second that it ended.
    scheduler("scontrol", "update", f"JobId={job}", "StartTime=now+4")
    wait_until(lambda: has("JobState=COMPLETED", "ExitCode=0:0"))

    stopped, resumed = re.findall(
        r"(?:by a signal|Resuming .*) after iteration (\d+)", log.read_text()
    )
    model = Model.load(tmp_path / "model.h5")
    assert stopped == resumed and model.training["ranks"] == 2
    assert_close(model, memm_mpi.train(corpus, tol=1e-7))


def test_srun_without_mpi_is_refused(scheduler, tmp_path):
    result = scheduler("srun", "-n", 2, MEMM_MPI, "train", status=None, cwd=tmp_path)
    assert "the launcher started 2 processes" in only_error(result)
    assert not list(tmp_path.iterdir())
