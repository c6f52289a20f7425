from collections.abc import Iterator
from typing import Any

import click

from memm_mpi.cli import options
from memm_mpi.cli.output import open_output
from memm_mpi.cli.rendering import json_line, table


@click.command()
@options.as_json
def doctor(as_json: bool) -> None:
    """Check MPI, the hosts, their cores and versions, and the network between them.

    \b
    Example:
      mpirun -n 2 memm-mpi doctor
    """
    from memm_mpi.parallel.diagnosis import diagnose
    from memm_mpi.parallel.launch import launched_communicator

    comm = launched_communicator()
    with comm.guard():
        report = diagnose(comm)
    if comm.is_root:
        with open_output() as stream:
            stream.write(json_line(report) if as_json else "\n".join(_sections(report)))


def _sections(report: dict[str, Any]) -> Iterator[str]:
    speed, processes = report["allreduce_bytes_per_second"], report["processes"]
    yield table(
        [
            (
                "MPI library",
                report["mpi_library"] or "none, so training uses one process's threads",
            ),
            ("hosts", len(report["hosts"])),
            ("ranks", report["ranks"]),
            ("allreduce bandwidth", f"{speed / 1e6:,.0f} MB/s" if speed else "needs two ranks"),
            ("versions", ", ".join(f"{k} {v}" for k, v in processes[0]["versions"].items() if v)),
        ]
    )
    columns = ["rank", "host", "cores", "threads"]
    if any(process["cpu_quota"] for process in processes):
        columns.append("cpu_quota")
    yield table([columns, *([process[name] for name in columns] for process in processes)])
    differences = [
        (f"{name} differs:", version, "on ranks", " ".join(map(str, ranks)))
        for name, by_version in report["differences"].items()
        for version, ranks in by_version.items()
    ]
    yield table(differences) or "All ranks run the same versions.\n"
