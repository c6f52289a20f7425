"""The log of a run, which goes into the model's header."""

import sys
from dataclasses import asdict
from typing import Any

import numpy as np

from memm_mpi import __version__
from memm_mpi.dataset import Origin
from memm_mpi.errors import Diverged
from memm_mpi.training.clock import PHASES, Clock
from memm_mpi.training.config import Config
from memm_mpi.training.objective.objective import Objective
from memm_mpi.training.optimise.stopping import Monitor


def describe_run(
    config: Config,
    origin: Origin,
    objective: Objective,
    monitor: Monitor,
    threads: int,
    clock: Clock,
) -> dict[str, Any]:
    comm, kept = objective.comm, monitor.kept_iteration
    value = monitor.history["objective"][kept - 1] if kept else objective.evaluate()
    if not np.isfinite(value):
        raise Diverged
    seconds = comm.allgather(clock.seconds)
    settings = config.features.as_json()
    del settings["templates"]  # The schema has them.
    names = "model_type", "l2", "l1", "tol", "optimizer", "partition", "max_iter"
    settings |= {name: getattr(config, name) for name in names}
    settings["tol"] = min(config.tol, sys.float_info.max)  # JSON has no infinity.
    return {
        "version": __version__,
        "corpus": asdict(origin),
        "settings": settings,
        "objective": value,
        "iterations": monitor.iterations,
        "kept_iteration": kept,
        "history": monitor.history,
        "ranks": comm.size,
        "threads": threads,
        "seconds": {phase: [round(rank[phase], 4) for rank in seconds] for phase in PHASES},
        "bytes_sent": comm.allgather(objective.parameters.partition.bytes_sent()),
        "messages_sent": comm.allgather(objective.parameters.partition.messages_sent()),
    }
