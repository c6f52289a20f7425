"""What only Unix has is hidden, and the commands still work. This is no test of another system."""

import json
import sys

import pytest

from memm_mpi.bundled import bundled_file
from memm_mpi.cli.rendering import table
from tests.support import HELD_OUT, ROOT, SAMPLE, TIME_OUT, run, started

WITHOUT_UNIX = """
import os, signal, sys
import psutil  # Its Linux back end needs `resource`, and its others do not.
sys.modules.update(resource=None, fcntl=None)
del signal.SIGPIPE, signal.SIGUSR1
del os.sched_yield, os.sched_getaffinity, os.fork, os.register_at_fork
from memm_mpi.cli import main
"""

EVERY_COMMAND = """
sys.modules["mpi4py"] = None
for line in sys.argv[1:]:
    sys.argv[1:] = line.split()
    try:
        main()
    except SystemExit as end:
        assert end.code == 0, line
"""


def test_every_command_works_without_unix_or_mpi(tmp_path):
    (tmp_path / "gold.txt").write_text("我们  喜欢  他\n", "utf-8")
    (tmp_path / "rows.txt").write_text("the DT\ntrain NN\n")
    commands = [
        "train --checkpoint state.h5 -o model.h5",
        "convert gold.txt --to text -o text.txt",
        "segment -m model.h5 text.txt -o words.txt",
        "train --task tag -o tagger.h5",
        "tag -m tagger.h5 rows.txt -o tags.txt",
        "featurize gold.txt -o features.h5",
        "evaluate gold.txt -m model.h5 --json",
        "inspect model.h5 --json",
        "doctor --json",
    ]
    program = WITHOUT_UNIX + EVERY_COMMAND
    output = run(sys.executable, "-c", program, *commands, cwd=tmp_path).stdout
    scores, summary, report = map(json.loads, output.splitlines())
    assert (scores["f1"], summary["task"], report["mpi_library"]) == (1, "segment", None)
    assert (tmp_path / "words.txt").read_text("utf-8") == "我们  喜欢  他\n"
    assert (tmp_path / "tags.txt").read_text().split()[2::3] == ["B-NP", "I-NP"]


def test_without_sigpipe_a_closed_pipe_still_ends_the_command_quietly(sample_model):
    command = sys.executable, "-c", WITHOUT_UNIX + "main()", "inspect", sample_model, "--dump"
    with started(*command) as process:
        assert process.stdout.readline().startswith("template")
        process.stdout.close()
        assert (process.wait(TIME_OUT), process.stderr.read()) == (141, "")


@pytest.mark.mpi
def test_ranks_wait_for_each_other_without_sched_yield(tmp_path):
    command = sys.executable, "-c", WITHOUT_UNIX + "main()", "train", HELD_OUT
    assert "ranks: 2" in run(*command, ranks=2, cwd=tmp_path).stderr


def test_a_checkout_finds_its_data_without_a_symbolic_link():
    assert bundled_file("sample.txt").samefile(SAMPLE)
    assert not any(path.is_symlink() for path in (ROOT / "memm_mpi").iterdir())


@pytest.mark.parametrize(
    ("text", "cells"), [("天气", 4), ("e\u0301", 1), ("\u1112\u1161\u11ab", 2), ("👩\u200d🔬", 2)]
)
def test_tables_line_up_by_terminal_cells(text, cells):
    assert table([(text, 1), ("abcd", 2)]) == f"{text}{' ' * (4 - cells)}  1\nabcd  2\n"
