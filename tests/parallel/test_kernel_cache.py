"""The kernel cache, as ranks that share a home folder meet it."""

import sys

import pytest

from tests.parallel.support import PROGRAMS
from tests.support import run


def compilations(cache, ranks=None):
    program = sys.executable, PROGRAMS / "tiny_kernel.py"
    return int(run(*program, ranks=ranks, env={"NUMBA_CACHE_DIR": cache}).stdout)


@pytest.mark.mpi
def test_one_rank_compiles_for_all_and_a_truncated_entry_is_replaced(tmp_path):
    assert compilations(tmp_path, ranks=3) == 1
    assert compilations(tmp_path) == 0
    (entry,) = (tmp_path / "memm-mpi").glob("add_up*")
    entry.write_bytes(entry.read_bytes()[:-100])
    assert [compilations(tmp_path), compilations(tmp_path)] == [1, 0]


def test_an_unwritable_cache_only_costs_time(tmp_path):
    (tmp_path / "file").touch()
    assert compilations(tmp_path / "file" / "cache") == 1


def test_with_no_home_folder_nothing_is_written(tmp_path):
    homeless = f"""
import os, pwd, runpy
for name in ("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"):
    os.environ.pop(name, None)
pwd.getpwuid = {{}}.__getitem__  # As for a container's unlisted user.
runpy.run_path({str(PROGRAMS / "tiny_kernel.py")!r})
"""
    assert run(sys.executable, "-c", homeless, cwd=tmp_path).stdout == "1\n"
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("busy_with", ["kernel", "numba", "llvmlite"])
def test_a_worker_forked_while_a_thread_compiles_can_compile(busy_with, tmp_path):
    program = sys.executable, "-W", "ignore", PROGRAMS / "fork_while_compiling.py", busy_with
    result = run(*program, env={"NUMBA_CACHE_DIR": tmp_path})
    assert (result.stdout, result.stderr) == ("42\n", "")
