"""Finding the ranks that a launcher started."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

from memm_mpi.errors import MemmError
from memm_mpi.parallel.communicator import Communicator

# Each launcher's variables for a process's rank and, if it tells, for the number of processes.
# Slurm's come after those of launchers that may run inside one of its steps. SLURM_NTASKS is not
# among them: a lone process in a batch script has it too.
_LAUNCHERS = (
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("PMI_ID", None),  # Hydra with -pmi-port.
    ("PALS_RANKID", None),  # Cray.
    ("PMIX_RANK", "SLURM_STEP_NUM_TASKS"),
)
_RANK_VARIABLES = (*(rank for rank, _ in _LAUNCHERS), "SLURM_PROCID")
_REMEDY = (
    "Use the mpirun that belongs to that library, or srun with --mpi=pmi2 (MPICH) or --mpi=pmix"
    " (Open MPI). Set MEMM_MPI_ALONE=1 if they are meant to run apart"
)


class StrandedRank(MemmError):
    """A launched process that MPI has not joined to rank 0."""


def launched_size() -> int | None:
    """How many processes the launcher started. None if it does not say."""
    if os.environ.get("MEMM_MPI_ALONE"):
        return 1
    for rank, size in _LAUNCHERS:
        if os.environ.get(rank) or (size and os.environ.get(size)):
            return _first_set((size,) if size else (), None)
    return 1


def launched_rank() -> int:
    """This process's rank by the launcher's account, which holds even when MPI is broken."""
    return 0 if launched_size() == 1 else _first_set(_RANK_VARIABLES, 0) or 0


def run_alone() -> None:
    """From now on this process is a job of its own, which reports its own errors."""
    os.environ["MEMM_MPI_ALONE"] = "1"


def is_launched_directly(arguments: Sequence[str]) -> bool:
    """Whether the launcher ran these arguments, itself or through wrappers such as `time`.

    A rank's other children inherit its variables, but must leave MPI alone: a rank can start it
    only once, and would wait there for ranks that may never come.
    """
    import psutil

    def place(variables: Mapping[str, str]) -> list[str | None]:
        return [variables.get(name) for name in _RANK_VARIABLES]

    with suppress(psutil.Error):  # A launcher's daemon may belong to root.
        for ancestor in psutil.Process().parents():
            if place(ancestor.environ()) != place(os.environ):
                break
            if ancestor.cmdline()[-len(arguments) :] != list(arguments):
                return False
    return True


def mpi_would_abort() -> bool:
    """MPICH from PyPI ends the process if the launcher speaks only PMIx."""
    if "PMIX_RANK" not in os.environ or {"PMI_RANK", "MPI4PY_LIBMPI"} & os.environ.keys():
        return False
    from importlib.metadata import distributions

    return any(distributions(name="mpich"))


def launched_communicator() -> Communicator:
    """All launched processes. MPI is loaded only if there may be more than one."""
    expected = launched_size()
    if expected == 1:
        return Communicator()
    try:
        from memm_mpi.parallel.mpi import MpiCommunicator
    except (ImportError, RuntimeError):
        raise MemmError(
            "a launcher started several processes, but no MPI library could be loaded. Load your"
            " site's MPI, or install the extra that matches the launcher: mpich or openmpi"
        ) from None
    comm = MpiCommunicator()
    if expected not in (None, comm.size):
        raise MemmError(
            f"the launcher started {expected} processes, but MPI ({comm.library()}) sees"
            f" {comm.size}, so each would train alone. {_REMEDY}"
        )
    if launched_rank() >= comm.size:
        raise StrandedRank(
            f"the launcher calls this process rank {launched_rank()}, but MPI ({comm.library()})"
            f" sees {comm.size} in all, so each would train alone. {_REMEDY}"
        )
    return comm


def _first_set(names: tuple[str, ...], default: int | None) -> int | None:
    values = (os.environ.get(name, "") for name in names)
    return next((int(value) for value in values if value.isdecimal()), default)


@contextmanager
def communicator_of(mpi_comm: Any) -> Iterator[Communicator]:
    """The ranks of an mpi4py communicator or, given None, this process alone."""
    if mpi_comm is None:
        yield Communicator()
    else:
        from memm_mpi.parallel.mpi import MpiCommunicator

        with closing(MpiCommunicator(mpi_comm)) as comm:
            yield comm
