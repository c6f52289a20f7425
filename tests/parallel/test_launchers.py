"""Launchers that give no count, and requests to stop that come at awkward moments."""

import signal

import pytest

from memm_mpi import Model
from memm_mpi.parallel.launch import launched_rank, launched_size
from tests.parallel.support import IS_OPEN_MPI, memm_mpi_after
from tests.support import BIN, MEMM_MPI, SAMPLE, refusal, run

HYDRA_PROXY_STEP = {"SLURM_STEP_NUM_TASKS": "1", "SLURM_PROCID": "0"}


@pytest.mark.parametrize("around", [{}, HYDRA_PROXY_STEP])
@pytest.mark.parametrize("name", ["PMI_ID", "PALS_RANKID", "PMI_RANK"])
def test_a_rank_without_a_count_is_a_launch(name, around, monkeypatch):
    for variable, value in (around | {name: "3"}).items():
        monkeypatch.setenv(variable, value)
    assert (launched_rank(), launched_size()) == (3, None)


@pytest.mark.mpi
@pytest.mark.skipif(IS_OPEN_MPI, reason="the flag is Hydra's")
def test_port_mode_trains_one_model(tmp_path):
    launcher = BIN / "mpirun", "-pmi-port", "-hosts", "127.0.0.1", "-localhost", "127.0.0.1"
    result = run(*launcher, "-n", 2, MEMM_MPI, "train", SAMPLE, "--max-iter", 2, cwd=tmp_path)
    assert result.stderr.count("Wrote") == 1
    assert Model.load(tmp_path / "model.h5").training["ranks"] == 2


@pytest.mark.mpi
def test_a_rank_that_mpi_leaves_alone_says_so(tmp_path):
    assert "calls this process rank 1" in refusal("train", env={"PALS_RANKID": 1}, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not hasattr(signal, "SIGUSR1"), reason="there is no such signal here")
@pytest.mark.parametrize(
    "flags, status, written", [(["--checkpoint", "run.h5"], 75, "run.h5"), ([], 0, "model.h5")]
)
def test_sigusr1_while_click_is_imported_is_kept(flags, status, written, tmp_path):
    signalled = memm_mpi_after("""
import signal, sys
def signal_at_click(event, arguments):
    if event == "import" and arguments[0] == "click":
        signal.raise_signal(signal.SIGUSR1)
sys.addaudithook(signal_at_click)
""")
    log = run(*signalled, "train", SAMPLE, *flags, status=status, cwd=tmp_path).stderr
    assert ("after iteration 1, and saved" if flags else "carrying on") in log
    assert [path.name for path in tmp_path.iterdir()] == [written]


def test_training_needs_no_sigusr1(tmp_path):
    without = memm_mpi_after("import signal; del signal.SIGUSR1")
    run(*without, "train", SAMPLE, "--max-iter", 2, "--checkpoint", "run.h5", cwd=tmp_path)
    assert Model.load(tmp_path / "model.h5").training["iterations"] == 2
