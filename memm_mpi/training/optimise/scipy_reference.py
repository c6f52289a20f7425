"""SciPy's L-BFGS-B on rank 0, over the same distributed objective. Slow, and a check on ours."""

from typing import Any

import numpy as np
from scipy.optimize import minimize

from memm_mpi.arrays import F64
from memm_mpi.training.objective.objective import Objective
from memm_mpi.training.optimise.stopping import Monitor


def minimise_with_scipy(objective: Objective, monitor: Monitor) -> None:
    comm, parameters = objective.comm, objective.parameters

    def finished(value: float, gradient_norm: float) -> bool:
        monitor.record(value, gradient_norm)
        return monitor.reason_to_stop() is not None

    if not comm.is_root:
        order: Any = None
        while (order := comm.broadcast(order)) != "stop":
            objective.evaluate() if order == "evaluate" else finished(*order)
        return

    def evaluate(x: F64) -> tuple[float, F64]:
        parameters.x[:] = x
        comm.broadcast("evaluate")
        return objective.evaluate(), parameters.owned_gradient.astype(np.float64)

    def report(intermediate_result: Any) -> None:
        norm = float(np.linalg.norm(parameters.owned_gradient))
        if finished(*comm.broadcast((float(intermediate_result.fun), norm))):
            raise StopIteration

    never = {"maxiter": 2**31 - 1, "maxfun": 2**31 - 1, "ftol": 0, "gtol": 0}
    start = parameters.x.astype(np.float64)
    parameters.x[:] = minimize(
        evaluate, start, jac=True, method="L-BFGS-B", callback=report, options=never
    ).x
    comm.broadcast("stop")
