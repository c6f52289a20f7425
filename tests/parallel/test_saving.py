"""Models and checkpoints in pieces, and the refusal of those that would not fit."""

import shutil
import sys

import h5py
import psutil
import pytest

import memm_mpi
from memm_mpi import MemmError, Model
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.settings import Settings
from memm_mpi.training.job import Job
from tests.parallel.support import PROGRAMS, assert_identical, memm_mpi_after, train_each
from tests.support import HELD_OUT, only_error, run

mpi = pytest.mark.mpi
IN_SMALL_PIECES = """
from memm_mpi.training.parameters import gather
gather.PIECE_WEIGHTS = 10_000
"""
SHARDED = ("train", HELD_OUT, "--partition", "sharded", "--max-iter", 2, "--threads", 1)


@mpi
def test_a_table_is_sorted_across_ranks():
    run(sys.executable, PROGRAMS / "gather_table.py", ranks=3)


@mpi
@pytest.mark.slow
def test_the_written_model_is_the_returned_one(sample_model, tmp_path):
    flags = "--init", sample_model, "--l1", 0.1, "-o", "written.h5"
    run(*memm_mpi_after(IN_SMALL_PIECES), *SHARDED, *flags, ranks=3, cwd=tmp_path)
    job = {"corpus": HELD_OUT, "partition": "sharded", "max_iter": 2, "threads": 1}
    returned = train_each(3, tmp_path, {"returned": job | {"init": sample_model, "l1": 0.1}})
    assert_identical(Model.load(tmp_path / "written.h5"), returned["returned"])


@mpi
@pytest.mark.slow
def test_damage_halfway_through_a_checkpoint_ends_every_rank(tmp_path):
    memm_mpi.train(HELD_OUT, max_iter=1, checkpoint=tmp_path / "run.h5")
    with h5py.File(tmp_path / "run.h5", "r+") as file:
        file["vectors/s0"][len(file["vectors/s0"]) // 2] = 0x7FC0  # NaN
    command = *memm_mpi_after(IN_SMALL_PIECES), *SHARDED, "--checkpoint", "run.h5", "--resume"
    assert "run.h5 is damaged" in only_error(run(*command, ranks=3, status=1, cwd=tmp_path))


@mpi
def test_cells_that_fit_each_rank_but_not_one_process_are_refused(tmp_path):
    cells = sum(len(table.weights) for table in memm_mpi.train(HELD_OUT, max_iter=1).tables) // 4
    lowered = f"from memm_mpi import limits\nlimits.CELLS_ON_A_RANK = {cells}"
    result = run(*memm_mpi_after(lowered), *SHARDED, ranks=2, status=1, cwd=tmp_path)
    assert "can be loaded" in only_error(result) and "iteration" not in result.stderr


@pytest.mark.parametrize("name", ["model.h5", "run.h5"])
def test_too_small_a_disk_is_refused_before_training(name, tmp_path, monkeypatch):
    steps, settings = [], Settings(max_iter=1, checkpoint=tmp_path / "run.h5")
    job = Job(settings, Communicator(), steps.append)
    job.train_into(HELD_OUT, tmp_path / "model.h5")
    disk = shutil.disk_usage(tmp_path)._replace(free=(tmp_path / name).stat().st_size // 2)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: disk)
    steps.clear()
    with pytest.raises(MemmError, match=f"not enough disk space for .*{name}"):
        job.train_into(HELD_OUT, tmp_path / "model.h5")
    assert not steps


def test_a_model_too_large_to_return_may_still_be_written(sample_model, tmp_path, monkeypatch):
    memory = psutil.virtual_memory()._replace(available=sample_model.stat().st_size // 2)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    job = Job(Settings(init=sample_model, max_iter=1, threads=1), Communicator())
    with pytest.raises(MemmError, match=r"the model that train\(\) returns"):
        job.train([["天", "蓝"]])
    job.train_into([["天", "蓝"]], tmp_path / "model.h5")
