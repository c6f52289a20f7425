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
