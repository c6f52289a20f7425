"""SciPy's L-BFGS-B on rank 0, over the same distributed objective. Slow, and a check on ours."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.optimize import minimize

from memm_mpi.arrays import F64
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.training.objective.objective import Problem


def minimise(
    problem: Problem, comm: Communicator, finished: Callable[[float, float], bool]
) -> None:
    """Run until `finished(value, gradient norm)`, which every rank calls after each iteration."""
    if not comm.is_root:
        order: Any = None
        while (order := comm.broadcast(order)) != "stop":
            problem.evaluate() if order == "evaluate" else finished(*order)
        return

    def evaluate(x: F64) -> tuple[float, F64]:
        problem.x[:] = x
        comm.broadcast("evaluate")
        return problem.evaluate(), problem.gradient.astype(np.float64)

    def report(intermediate_result: Any) -> None:
        norm = float(np.linalg.norm(problem.gradient))
        if finished(*comm.broadcast((float(intermediate_result.fun), norm))):
            raise StopIteration

    never = {"maxiter": 2**31 - 1, "maxfun": 2**31 - 1, "ftol": 0, "gtol": 0}
    start = problem.x.astype(np.float64)
    problem.x[:] = minimize(
        evaluate, start, jac=True, method="L-BFGS-B", callback=report, options=never
    ).x
    comm.broadcast("stop")
