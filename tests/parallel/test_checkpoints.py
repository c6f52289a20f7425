"""Stopping, by signal or by force, and carrying on."""

import re
import signal

import psutil
import pytest

import memm_mpi
from memm_mpi import Model
from tests.parallel.support import (
    IS_OPEN_MPI,
    assert_close,
    assert_identical,
    memm_mpi_after,
    ranks_of,
    read_until,
    train_each,
)
from tests.support import HELD_OUT, SAMPLE, cli, refusal, started

mpi, slow = pytest.mark.mpi, pytest.mark.slow
TRAIN = ("train", SAMPLE, "--tol", 1e-7)
RESUMABLE = (*TRAIN, "--checkpoint", "checkpoint.h5", "--resume")

# The sample trains in a blink. A slow log stretches that, so that signals arrive in mid-run.
SLOWLY = memm_mpi_after("""
import signal, sys, time
flush = sys.stderr.flush
sys.stderr.flush = lambda: (flush(), time.sleep(0.1))
signal.signal(signal.SIGINT, signal.default_int_handler)  # Background jobs start without it.
""")


@pytest.fixture(scope="module")
def uninterrupted():
    return memm_mpi.train(SAMPLE, tol=1e-7)


@mpi
@slow
def test_a_killed_rank_ends_the_job_and_another_layout_resumes_it(uninterrupted, tmp_path):
    with started(*SLOWLY, *RESUMABLE, "--checkpoint-every", 0, ranks=2, cwd=tmp_path) as job:
        read_until(job, "iteration   5")
        ranks = ranks_of(job)
        ranks[1].kill()
        assert job.wait(10) != 0
    for rank in psutil.wait_procs(ranks, 1)[1]:
        assert rank.status() == psutil.STATUS_ZOMBIE
    assert not (tmp_path / "model.h5").exists()

    log = cli(*RESUMABLE, "--partition", "sharded", ranks=3, cwd=tmp_path).stderr
    assert "Resuming" in log and "iteration   4" not in log
    assert_close(Model.load(tmp_path / "model.h5"), uninterrupted)


@pytest.mark.parametrize(
    ("name", "ranks", "target"),
    [
        ("SIGINT", None, None),
        ("SIGTERM", None, None),
        pytest.param("SIGUSR1", 2, None, marks=mpi),
        pytest.param("SIGTERM", 2, 1, marks=[mpi, slow]),
        pytest.param(
            "SIGINT",
            2,
            None,
            marks=[mpi, slow, pytest.mark.skipif(IS_OPEN_MPI, reason="leaves no time")],
        ),
    ],
)
def test_a_signal_saves_and_stops(name, ranks, target, uninterrupted, tmp_path):
    with started(*SLOWLY, *RESUMABLE, ranks=ranks, cwd=tmp_path) as job:
        read_until(job, "iteration   2")
        (job if target is None else ranks_of(job)[target]).send_signal(signal.Signals[name])
        log = job.stderr.read()
        assert job.wait() == 75, log
    (stopped_at,) = re.findall(r"Stopped by a signal after iteration (\d+)", log)
    assert [path.name for path in tmp_path.iterdir()] == ["checkpoint.h5"]

    steps, checkpoint = [], tmp_path / "checkpoint.h5"
    model = memm_mpi.train(
        SAMPLE, tol=1e-7, checkpoint=checkpoint, resume=True, progress=steps.append
    )
    assert steps[0].iteration == int(stopped_at) + 1
    assert_close(model, uninterrupted)


@pytest.mark.parametrize("ranks", [None, pytest.param(2, marks=mpi)])
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_without_a_checkpoint_a_signal_just_stops(name, ranks, tmp_path):
    with started(*SLOWLY, *TRAIN, ranks=ranks, cwd=tmp_path) as job:
        read_until(job, "iteration   2")
        job.send_signal(signal.SIGUSR1)
        read_until(job, "SIGUSR1 is for train --checkpoint")
        job.send_signal(signal.Signals[name])
        log = job.stderr.read()
        assert job.wait() == (1 if ranks and IS_OPEN_MPI else 128 + signal.Signals[name]), log
    assert "Traceback" not in log and not list(tmp_path.iterdir())


@mpi
@slow
def test_resuming_in_the_same_layout_gives_identical_weights(sample_model, tmp_path):
    variants = {
        "root": {},
        "sharded": {"partition": "sharded"},
        "l1": {"partition": "sharded", "l1": 0.1, "model_type": "crf"},
        "dev": {"partition": "sharded", "dev": HELD_OUT},
        "init": {"corpus": HELD_OUT, "init": sample_model},
    }
    first, second = {}, {}
    for name, variant in variants.items():
        options = {"corpus": SAMPLE, "tol": 0, "max_iter": 16} | variant
        saving = options | {"checkpoint": tmp_path / f"{name}.checkpoint", "resume": True}
        first |= {f"{name}-whole": options, f"{name}-start": saving | {"max_iter": 9}}
        second[name] = saving
    before, resumed = train_each(3, tmp_path, first), train_each(3, tmp_path, second)
    for name, model in resumed.items():
        assert_identical(model, before[f"{name}-whole"])
        # Timings never repeat, so these show that it did not simply start again.
        timings = before[f"{name}-start"].training["history"]["seconds"]
        assert model.training["history"]["seconds"][:9] == timings


@pytest.mark.parametrize(
    ("arguments", "cause", "ranks"),
    [
        pytest.param([HELD_OUT], "another corpus", 2, marks=mpi),
        ([SAMPLE, "--l2", 3], "--l2", None),
        ([SAMPLE, "--min-count", 2], "--min-count", None),
        ([SAMPLE, "--dev", HELD_OUT], "--dev", None),
    ],
)
def test_a_checkpoint_of_another_run_is_refused(arguments, cause, ranks, tmp_path):
    checkpoint = tmp_path / "checkpoint.h5"
    memm_mpi.train(SAMPLE, max_iter=2, checkpoint=checkpoint)
    before, flags = checkpoint.read_bytes(), ("--checkpoint", checkpoint, "--resume")
    assert cause in refusal("train", *arguments, *flags, ranks=ranks, cwd=tmp_path)
    assert checkpoint.read_bytes() == before


@mpi
def test_a_damaged_checkpoint_is_refused(tmp_path):
    checkpoint = tmp_path / "checkpoint.h5"
    memm_mpi.train(SAMPLE, max_iter=2, checkpoint=checkpoint)
    content = bytearray(checkpoint.read_bytes())
    content[len(content) // 2] ^= 1
    checkpoint.write_bytes(content)
    assert "is damaged" in refusal(*RESUMABLE, "--partition", "sharded", ranks=2, cwd=tmp_path)
