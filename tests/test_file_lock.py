import sys
from contextlib import ExitStack

from memm_mpi.file_lock import turn_to_make
from tests.support import started

WAITER = """
import sys
from pathlib import Path
from memm_mpi.file_lock import turn_to_make
entry = Path(sys.argv[1])
with turn_to_make(entry, float(sys.argv[2]), lambda: print("waiting", flush=True)):
    print(entry.exists())
"""


def test_a_second_process_waits_for_the_first(tmp_path):
    entry, first = tmp_path / "entry", ExitStack()
    first.enter_context(turn_to_make(entry))
    with started(sys.executable, "-c", WAITER, entry, "inf") as second:
        assert second.stdout.readline() == "waiting\n"
        entry.touch()
        first.close()
        assert second.stdout.read() == "True\n"


def test_patience_runs_out(tmp_path):
    entry = tmp_path / "entry"
    with turn_to_make(entry), started(sys.executable, "-c", WAITER, entry, 0.1) as second:
        assert second.stdout.read() == "waiting\nFalse\n"
