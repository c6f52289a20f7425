"""The kernel cache, as ranks that share a home folder meet it."""

import sys

import pytest

from tests.parallel.support import PROGRAMS
from tests.support import run


def start(cache, ranks=None):
    program = sys.executable, PROGRAMS / "tiny_kernel.py"
    return run(*program, ranks=ranks, env={"NUMBA_CACHE_DIR": cache}).stdout.strip()


@pytest.mark.mpi
def test_ranks_fill_an_empty_cache_together_and_a_truncated_entry_is_replaced(tmp_path):
    assert start(tmp_path, ranks=3) == "compiled"
    assert start(tmp_path) == "cached"
    (entry,) = (tmp_path / "memm-mpi").iterdir()
    entry.write_bytes(entry.read_bytes()[:-100])
    assert [start(tmp_path), start(tmp_path)] == ["compiled", "cached"]


def test_an_unwritable_cache_only_costs_time(tmp_path):
    (tmp_path / "file").touch()
    assert start(tmp_path / "file" / "cache") == "compiled"
