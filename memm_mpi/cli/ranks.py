"""What the ranks do when a launcher starts a command that one process could run."""

import os
import signal
import stat
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import click

from memm_mpi.cli.output import say
from memm_mpi.errors import InputError, MemmError
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.parallel.launch import (
    is_launched_directly,
    launched_communicator,
    launched_size,
    mpi_would_abort,
    run_alone,
)
from memm_mpi.settings import File

if TYPE_CHECKING:
    from memm_mpi.parallel.pool import RankPool


def take_part(ctx: click.Context, arguments: Sequence[str], divides: bool) -> None:
    """Returns only in a process that is to run the command. The rest help rank 0, or just exit."""
    comm = _ranks_that_agree(arguments)
    if divides and comm.size > 1:
        from memm_mpi.parallel.pool import RankPool

        with comm.guard():
            if not comm.is_root:  # Rank 0 has a file to remove first. It then dismisses the rest.
                signal.signal(signal.SIGINT, signal.SIG_IGN)
                signal.signal(signal.SIGTERM, signal.SIG_IGN)
            pool = RankPool(comm)
        if comm.is_root:
            ctx.obj = ctx.with_resource(pool)
        else:
            import_module("memm_mpi.decoding.decoders")  # While rank 0 loads the model.
            pool.serve()
    else:
        comm.leave()
    if not comm.is_root:
        ctx.exit()


def rank_pool(inputs: Sequence[File]) -> "RankPool":
    """The ranks that wait to help this command with its inputs, or else this process alone."""
    from memm_mpi.parallel.pool import RankPool

    ctx = click.get_current_context()
    if pool := ctx.find_object(RankPool):
        check_standard_input(inputs)
        return pool
    return ctx.with_resource(RankPool(Communicator()))


def _ranks_that_agree(arguments: Sequence[str]) -> Communicator:
    """All ranks, if the launcher gave each this very command. Otherwise this process alone."""
    if launched_size() == 1:
        return Communicator()
    if is_launched_directly(arguments) and (comm := _join()):
        with comm.guard():
            commands = comm.allgather((*arguments, _folder(), _redirection(0), _redirection(1)))
        if len(set(commands)) == 1:
            return comm
        comm.leave()
    run_alone()
    return Communicator()


def _join() -> Communicator | None:
    if not mpi_would_abort():
        with suppress(MemmError):
            return launched_communicator()
    say(
        "memm-mpi: warning: no MPI library here suits the launcher, so each process runs its whole"
        " command. Set MEMM_MPI_ALONE=1 if they are meant to run apart"
    )
    return None


def _folder() -> Path | None:
    with suppress(OSError):
        return Path.cwd()
    return None


def _redirection(descriptor: int) -> int | None:
    """The file behind a standard stream. A launcher gives pipes and devices, and a shell files."""
    with suppress(OSError):
        status = os.fstat(descriptor)
        if stat.S_ISREG(status.st_mode):
            return status.st_ino
    return None


def check_standard_input(inputs: Sequence[File | None]) -> None:
    """Launchers pass it on badly: they lose its end, repeat parts of it, or give up."""
    if "-" not in inputs:
        return
    remedy = "give a file or a named pipe"
    if "PRTE_LAUNCHED" in os.environ:
        raise InputError(f"Open MPI 5's mpirun does not pass standard input on reliably: {remedy}")
    if "MPI_LOCALNRANKS" in os.environ:
        say(f"memm-mpi: warning: MPICH's mpirun may fail past 64 KB of standard input: {remedy}")
