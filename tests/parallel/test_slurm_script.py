"""launch/slurm.sh around a real job, with stand-ins for the launcher and for scontrol."""

import pytest

from memm_mpi import Model
from tests.support import BIN, ROOT, SAMPLE, environment, run

pytestmark = [pytest.mark.mpi, pytest.mark.slow]

# Like Intel's mpirun, it neither execs nor traps. It gives the notice before any rank has started.
MPIRUN = f"""#!/bin/sh
[ -z "$NOTICE" ] || {{ kill -USR1 $PPID; sleep 1; }}
{BIN / "mpirun"} "$@"
status=$?
exit ${{STATUS:-$status}}
"""
SCONTROL = """#!/bin/sh
case $1 in
    show) echo "JobId=$3 RunTime=00:00:01 TimeLimit=${LIMIT:-01:00:00} TimeMin=N/A" ;;
    *) echo "scontrol $*" ;;
esac
"""


@pytest.fixture
def batch(tmp_path_factory, tmp_path):
    stand_ins = tmp_path_factory.mktemp("bin")
    for name, text in {"mpirun": MPIRUN, "scontrol": SCONTROL}.items():
        (stand_ins / name).write_text(text)
        (stand_ins / name).chmod(0o755)
    allocation = {"SLURM_JOB_ID": 7, "SLURM_JOB_NUM_NODES": 1, "SLURM_NTASKS_PER_NODE": 2}

    def batch(*flags, status, **variables):
        env = allocation | variables | {"PATH": f"{stand_ins}:{environment()['PATH']}"}
        script = ROOT / "launch" / "slurm.sh", SAMPLE, "--threads", 1, *flags
        return run(*script, env=env, status=status, cwd=tmp_path)

    return batch


@pytest.mark.parametrize("launcher_status", ["", 137])
def test_an_early_notice_saves_requeues_and_resumes(launcher_status, batch, tmp_path):
    first = batch(status=75, NOTICE=1, STATUS=launcher_status, SLURM_NTASKS=2)
    assert first.stdout.endswith("scontrol requeue 7\n")
    assert [path.name for path in tmp_path.iterdir()] == ["checkpoint-7.h5"]
    second = batch("--max-iter", 3, status=0, SLURM_NTASKS=2)
    assert "Resuming" in second.stderr and "requeue" not in second.stdout


def test_a_short_limit_is_worked_on_the_ranks_of_the_allocation(batch, tmp_path):
    batch("--max-iter", 3, status=0, NOTICE=1, LIMIT="00:05:00")
    assert Model.load(tmp_path / "model.h5").training["ranks"] == 2


def test_a_job_that_fails_after_the_notice_is_not_requeued(batch, tmp_path):
    assert "requeue" not in batch("missing.txt", status=1, NOTICE=1).stdout
    assert not list(tmp_path.iterdir())
