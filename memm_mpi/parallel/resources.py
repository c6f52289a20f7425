"""The cores and memory that ranks on one host have to share."""

import resource
import socket
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from memm_mpi.errors import MemmError
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.threads import usable_cores


def fair_threads(comm: Communicator) -> int:
    """This rank's share of the cores it may use: a core open to three ranks counts a third."""
    host, mine = socket.gethostname(), usable_cores()
    everyone = comm.allgather((host, mine))
    users = Counter(core for other, cores in everyone if other == host for core in cores)
    return max(1, int(sum(1 / users[core] for core in mine) + 1e-9))


def require_memory(comm: Communicator, extra: int, purpose: str, advice: str) -> None:
    """Refuse, on every rank, unless each can have `extra` more bytes."""
    host = socket.gethostname()
    reports = comm.allgather((host, extra, _free_on_host(), _free_in_process()))
    by_host: Counter[str] = Counter()
    for host, needed, _, _ in reports:
        by_host[host] += needed
    for rank, (host, needed, host_free, process_free) in enumerate(reports):
        for who, wanted, free in (
            (f"rank {rank}", needed, process_free),
            (f"host {host}", by_host[host], host_free),
        ):
            if wanted > free:
                raise MemmError(
                    f"not enough memory: {purpose} needs about {wanted / 1e6:,.0f} MB more"
                    f" on {who}, where {max(free, 0) / 1e6:,.0f} MB is free. {advice}"
                )


def _free_in_process() -> float:
    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    if limit == resource.RLIM_INFINITY:
        return float("inf")
    return float(limit - psutil.Process().memory_info().vms)


def _free_on_host() -> int:
    return min([int(psutil.virtual_memory().available), *_free_in_cgroups()])


def _free_in_cgroups() -> Iterator[int]:
    """Schedulers and containers set their limits here, where `free` does not show them."""
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controller, path = line.split(":", 2)
            if controller not in ("", "memory"):
                continue
            limit, held = (
                ("memory.limit_in_bytes", "total_rss") if controller else ("memory.max", "anon")
            )
            for group in (Path(path), *Path(path).parents):
                folder = Path("/sys/fs/cgroup", controller, group.relative_to("/"))
                with suppress(OSError, ValueError, KeyError):  # There is no limit at this level.
                    usage = dict(map(str.split, (folder / "memory.stat").read_text().splitlines()))
                    yield int((folder / limit).read_text()) - int(usage[held])
