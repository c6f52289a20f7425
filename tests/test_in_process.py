"""Most tests run commands in pytest's process. These show that real ones do the same."""

import logging
import os
import signal
import sys
import warnings
from pathlib import Path

import pytest

from memm_mpi import train
from tests.support import CHUNKS, HELD_OUT, MEMM_MPI, cli, run


@pytest.mark.parametrize(
    "arguments, given, status",
    [
        (["segment", "-m", "model.h5", "-m", "model.h5"], "今天天气很好\n", 0),
        (["tag", "-m", "chunker.h5"], "the train\n", 0),
        (["evaluate", "-m", "model.h5", HELD_OUT], "", 0),
        (["inspect", "model.h5"], "", 0),
        (["convert", "-"], "\n", 1),
        (["featurize", "--l3"], "", 2),
    ],
    ids=["segment", "tag", "evaluate", "inspect", "refusal", "usage"],
)
def test_a_real_process_says_the_same(arguments, given, status, sample_model, tmp_path):
    (tmp_path / "model.h5").symlink_to(sample_model)
    train(CHUNKS, task="tag").save(tmp_path / "chunker.h5")
    options = {"input": given, "status": status, "cwd": tmp_path}
    here, real = cli(*arguments, **options), run(MEMM_MPI, *arguments, **options)
    assert (here.stdout, here.stderr) == (real.stdout, real.stderr) != ("", "")


def test_a_command_leaves_this_process_as_it_was(tmp_path):
    def state():
        logger = logging.getLogger("memm_mpi")
        return (
            [signal.getsignal(number) for number in signal.valid_signals()],
            [os.fstat(descriptor).st_ino for descriptor in (0, 1, 2)],
            (sys.stdin, sys.stdout, sys.stderr, Path.cwd(), dict(os.environ)),
            (logger.level, list(logger.handlers), warnings.showwarning, list(warnings.filters)),
        )

    before = state()
    cli("train", HELD_OUT, "--max-iter", 1, "--checkpoint", "run.h5", cwd=tmp_path)
    cli("convert", HELD_OUT, "-o", "missing/columns.txt", status=1, cwd=tmp_path)
    assert state() == before
