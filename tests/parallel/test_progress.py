"""What a terminal shows, and what a log gets."""

import os
import pty
import re
import termios
from contextlib import suppress

import pytest

from memm_mpi.cli.closing import closing_summary
from tests.support import HELD_OUT, MEMM_MPI, cli, started

TRAIN = ("train", HELD_OUT, "--max-iter", 5)


@pytest.mark.parametrize("size", [(24, 100), (0, 0)], ids=["sized", "unsized"])
def test_a_terminal_gets_one_line_that_is_redrawn(size, tmp_path):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, size)
    shown = b""
    with started(MEMM_MPI, *TRAIN, stderr=terminal, cwd=tmp_path) as job:
        os.close(terminal)
        with suppress(OSError):  # Linux's way to say that the other end has closed.
            while more := os.read(screen, 4096):
                shown += more
        os.close(screen)
        assert job.wait() == 0
    (bar,) = [line for line in shown.decode().split("\r\n") if "gradient norm" in line]
    assert re.match(r"iteration 5 .* objective .* it/s", bar.split("\r")[-1])


@pytest.mark.mpi
def test_a_log_gets_each_iteration_once(tmp_path):
    result = cli(*TRAIN, ranks=2, cwd=tmp_path)
    assert re.findall(r"^iteration +(\d) ", result.stderr, re.MULTILINE) == list("12345")
    assert result.stderr.count("reached --max-iter 5") == 1
    assert not result.stdout


@pytest.mark.parametrize(
    ("partition", "step", "suggested"),
    [("root", 5, True), ("root", 0.1, False), ("sharded", 5, False)],
)
def test_the_summary_suggests_sharding_when_rank_0_is_the_bottleneck(partition, step, suggested):
    seconds = {"features": 9, "objective": 5, "communication": 0.1, "optimiser": step}
    record = {
        "iterations": 1,
        "stopped": "",
        "history": {"dev_score": []},
        "ranks": 2,
        "seconds": {phase: [each, each] for phase, each in seconds.items()},
        "settings": {"partition": partition, "optimizer": "lbfgs"},
    }
    assert ("--partition sharded" in "".join(closing_summary(record))) == suggested
