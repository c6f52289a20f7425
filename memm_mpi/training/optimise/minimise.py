"""The loop of iterations."""

import warnings
from threading import Event
from time import monotonic

import numpy as np

from memm_mpi.dataset import Origin
from memm_mpi.errors import Interrupted, MemmError
from memm_mpi.threads import Threads
from memm_mpi.training.config import Config
from memm_mpi.training.objective.batches import is_worth_batching
from memm_mpi.training.objective.objective import Objective
from memm_mpi.training.optimise import adagrad
from memm_mpi.training.optimise.checkpoints import Checkpoints
from memm_mpi.training.optimise.lbfgs import Lbfgs
from memm_mpi.training.optimise.stopping import Monitor

_NO_LOWER_POINT = "converged, as no lower point can be found at this precision"


def minimise(
    objective: Objective,
    config: Config,
    origin: Origin,
    monitor: Monitor,
    threads: Threads,
    interruption: Event,
) -> str:
    """Returns why it stopped. `interruption`, set on any rank, means save and stop."""
    if config.optimizer == "scipy":
        from memm_mpi.training.optimise.scipy_reference import minimise_with_scipy

        minimise_with_scipy(objective, monitor)
        return monitor.reason_to_stop() or _NO_LOWER_POINT

    parameters = objective.parameters
    vectors = parameters.x, parameters.owned_gradient, objective.regulariser.scale
    optimiser = Lbfgs(*vectors, config.l1, objective.evaluate, objective.allreduce, threads)
    checkpoints = None
    if config.checkpoint:
        checkpoints = Checkpoints(config, origin, optimiser, monitor, parameters.partition)
    if not (checkpoints and config.resume and checkpoints.restore()):
        if _gains_from_head_start(config, origin):
            adagrad.descend(objective, config.schema.templates)
            optimiser.start(adagrad.REACH, adagrad.POWER)
        else:
            optimiser.start()
    monitor.restart_timer()
    while not monitor.reason_to_stop() and optimiser.step():
        monitor.record(optimiser.value, optimiser.gradient_norm)
        if checkpoints:
            _save_if_due(checkpoints, config, objective, monitor, interruption)
    if checkpoints:
        try:
            checkpoints.save()  # So that a higher --max-iter or a tighter --tol can carry on.
        except MemmError as error:
            if objective.comm.is_root:
                warnings.warn(f"{error}. The model is finished without it", stacklevel=1)
    return monitor.reason_to_stop() or _NO_LOWER_POINT


def _gains_from_head_start(config: Config, origin: Origin) -> bool:
    # An L1 penalty would have to undo AdaGrad's dense weights, and `--init` is a start already.
    # Its steps also suit only features whose amount is 1.
    is_unsuited = config.l1 or config.features.init or config.schema.columns.has_bags
    return is_worth_batching(origin) and not is_unsuited


def _save_if_due(
    checkpoints: Checkpoints,
    config: Config,
    objective: Objective,
    monitor: Monitor,
    interruption: Event,
) -> None:
    is_due = monotonic() - checkpoints.last_saved >= config.checkpoint_every
    votes = [is_due and not monitor.reason_to_stop(), interruption.is_set()]
    due, interrupted = objective.allreduce(np.array(votes, float))
    if due or interrupted:
        checkpoints.save()
        monitor.restart_timer()
    if interrupted:
        raise Interrupted(
            f"Stopped by a signal after iteration {monitor.iterations}, and saved"
            f" {config.checkpoint}. Run again with --resume to continue."
        )
