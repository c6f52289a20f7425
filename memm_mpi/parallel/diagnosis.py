"""The facts that `doctor` reports."""

import platform
import socket
from importlib.metadata import version
from typing import Any

import numpy as np

from memm_mpi import __version__, cgroups
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.parallel.resources import fair_threads
from memm_mpi.threads import usable_cores

_PACKAGES = ("numpy", "numba", "llvmlite", "h5py", "mpi4py")
_TRIAL_WEIGHTS = 4_500_000  # The gradient of a typical model.


def diagnose(comm: Communicator) -> dict[str, Any]:
    versions = {"memm-mpi": __version__, "python": platform.python_version()}
    versions |= {name: version(name) for name in _PACKAGES}
    library = _mpi_library()
    processes: list[dict[str, Any]] = comm.allgather(
        {
            "rank": comm.rank,
            "host": socket.gethostname(),
            "cores": len(usable_cores()),
            "cpu_quota": min(cgroups.cpu_quotas().values(), default=None),
            "threads": fair_threads(comm),
            "versions": versions | {"MPI": library},
        }
    )
    ranks_by_version: dict[str, dict[str, list[int]]] = {}
    for process in processes:
        for name, found in process["versions"].items():
            ranks_by_version.setdefault(name, {}).setdefault(found, []).append(process["rank"])
    return {
        "mpi_library": library,
        "ranks": comm.size,
        "hosts": sorted({process["host"] for process in processes}),
        "processes": processes,
        "differences": {name: found for name, found in ranks_by_version.items() if len(found) > 1},
        "allreduce_bytes_per_second": _bandwidth(comm),
    }


def _mpi_library() -> str | None:
    try:
        from memm_mpi.parallel.mpi import MpiCommunicator
    except (ImportError, RuntimeError):
        return None
    return MpiCommunicator.library()


def _bandwidth(comm: Any) -> float | None:
    if comm.size == 1:
        return None
    vector = np.full(_TRIAL_WEIGHTS, 1e-20, np.float32)
    return float(vector.nbytes / min(comm.time_allreduce(vector) for _ in range(5)))
