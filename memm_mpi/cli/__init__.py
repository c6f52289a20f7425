"""The `memm-mpi` command. Subcommands import what they need when run, to start quickly."""

from memm_mpi.cli import signals


def main() -> None:
    signals.note_stop_requests()  # Before any slow import: until now, SIGUSR1 kills the job.
    from memm_mpi.cli.program import run

    try:
        run()
    finally:
        signals.ignore_stop_requests()


def __getattr__(name: str) -> object:
    if name != "command":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from memm_mpi.cli.program import command

    return command
