"""The cores and memory that ranks on one host have to share."""

import ctypes
import math
import socket
from collections import Counter
from contextlib import suppress

import psutil

from memm_mpi import cgroups
from memm_mpi.errors import MemmError
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.threads import usable_cores


def fair_threads(comm: Communicator) -> int:
    """This rank's share of its cores and CPU quotas: one open to three ranks counts a third."""
    host, cores, quotas = socket.gethostname(), usable_cores(), cgroups.cpu_quotas()
    ranks_on_core: Counter[int] = Counter()
    ranks_in_group: Counter[cgroups.GroupId] = Counter()
    for their_host, their_cores, their_groups in comm.allgather((host, cores, set(quotas))):
        if their_host == host:
            ranks_on_core.update(their_cores)
            ranks_in_group.update(their_groups)
    core_share = sum(1 / ranks_on_core[core] for core in cores)
    quota_shares = [quota / ranks_in_group[group] for group, quota in quotas.items()]
    return max(1, int(min([core_share, *quota_shares]) + 1e-9))


def release_free_memory() -> None:
    """glibc keeps what is freed in small blocks, and cannot use it for long vectors."""
    with suppress(AttributeError, OSError, TypeError):  # Other C libraries have no such call.
        ctypes.CDLL(None).malloc_trim(0)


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
    try:
        import resource
    except ImportError:  # Only Unix has these limits.
        return math.inf
    used = psutil.Process().memory_info()
    limits = {resource.RLIMIT_AS: used.vms, resource.RLIMIT_DATA: getattr(used, "data", 0)}
    return min(
        math.inf if (limit := resource.getrlimit(kind)[0]) == resource.RLIM_INFINITY else limit - n
        for kind, n in limits.items()
    )


def _free_on_host() -> int:
    return min([int(psutil.virtual_memory().available), *cgroups.free_memory()])
