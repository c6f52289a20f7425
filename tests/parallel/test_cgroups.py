"""Limits read from trees of files laid out as the kernel's are."""

import json
import sys

import pytest

from memm_mpi import cgroups, threads, train
from tests.support import HELD_OUT, run


def version_1(group, quota):
    return {f"cpu/{group}/cpu.cfs_quota_us": quota, f"cpu/{group}/cpu.cfs_period_us": 100000}


@pytest.fixture
def confine(tmp_path, monkeypatch):
    monkeypatch.setattr(cgroups, "_MOUNT", tmp_path)
    monkeypatch.setattr(cgroups, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr("os.sched_getaffinity", lambda _: set(range(16)), raising=False)

    def confine(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    return confine


@pytest.mark.parametrize(
    ("membership", "files", "expected"),
    [
        ("0::/", {"cpu.max": "max 100000"}, 16),
        ("0::/", {"cpu.max": "350000 100000"}, 3),
        ("0::/", {"cpu.max": "10000 50000"}, 1),
        ("0::/", {"cpu.max": "6400000 100000"}, 16),
        ("0::/a/b", {"a/cpu.max": "100000 50000", "a/b/cpu.max": "400000 100000"}, 2),
        ("0::/a", {"b/cpu.max": "100000 100000"}, 16),
        ("3:cpu,cpuacct:/a\n0::/", version_1("a", 400000) | version_1(".", -1), 4),
        ("3:cpu:/docker/hidden", version_1(".", 200000), 2),
        ("3:cpuset:/a\n2:cpu:/", version_1("a", 100000) | version_1(".", -1), 16),
    ],
)
def test_default_threads_keep_to_the_tightest_quota(confine, membership, files, expected):
    confine({"membership": membership, **files})
    assert threads.default_threads() == expected
    assert train(HELD_OUT, max_iter=1, templates="classic").summary()["threads"] == expected


def test_a_system_without_cgroups_uses_every_core(confine):
    assert threads.default_threads() == 16


def test_memory_limits_of_both_versions_are_read(confine):
    confine({"membership": "4:memory:/a\n0::/b"})
    confine({"memory/a/memory.limit_in_bytes": 900, "memory/a/memory.stat": "total_rss 200"})
    confine({"b/memory.max": 500, "b/memory.stat": "anon 100\nfile 300"})
    confine({"memory.max": "max", "memory.stat": "anon 100"})
    assert list(cgroups.free_memory()) == [700, 400]


@pytest.mark.mpi
def test_ranks_divide_the_quotas_that_they_share(confine, tmp_path):
    confine({"rank0": "0::/job/a", "rank1": "0::/job/b"})
    confine({"job/cpu.max": "1000000 100000", "job/b/cpu.max": "300000 100000"})
    program = """
import os, pathlib
from memm_mpi import cgroups, cli
from memm_mpi.parallel.launch import launched_rank
os.sched_getaffinity = lambda _: set(range(16))
cgroups._MOUNT = pathlib.Path.cwd()
cgroups._MEMBERSHIP = pathlib.Path(f"rank{launched_rank()}")
cli.main()
"""
    output = run(sys.executable, "-c", program, "doctor", "--json", ranks=2, cwd=tmp_path).stdout
    found = [(each["cpu_quota"], each["threads"]) for each in json.loads(output)["processes"]]
    assert found == [(10, 5), (3, 3)]
