"""The bytes that an iteration must move, and how fast this machine moves bytes.

The counts follow the objective, the likelihood and the kernels of L-BFGS. They are
a floor: each array crosses the bus once a pass, and a second thread's own gradient is left out.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np

from benchmarks.processes import seconds_of
from memm_mpi.training.optimise.lbfgs_kernels import HISTORY_SIZE

FLOAT, BFLOAT = 4, 2
HISTORY = 2 * HISTORY_SIZE * BFLOAT
# Bytes for each weight.
PENALISE = 3 * FLOAT  # Read x and the penalty; write the gradient.
LIKELIHOOD = 3 * FLOAT  # Read the weight; read and write the gradient.
ABSORB = 4 * FLOAT + HISTORY  # Read gradient and scale; read and write the last gradient.
ADVANCE = 5 * FLOAT + HISTORY + BFLOAT  # Read x, scale, last gradient; write x, last x and s.
PER_WEIGHT = PENALISE + LIKELIHOOD + ABSORB + ADVANCE
# Bytes for each position.
ROW_NUMBER, GOLD_TAG = 4, 2

_TRIAL_FLOATS = 1 << 26  # Far more than any cache holds.


def bytes_per_iteration(record: dict[str, Any]) -> int:
    tables = len({template["table"] for template in record["templates"]})
    per_position = tables * ROW_NUMBER + GOLD_TAG
    return PER_WEIGHT * record["weights"] + per_position * record["corpus"]["tokens"]


@cache
def memory_bandwidth(cores: int) -> float:
    """Bytes a second, read and written, in the best of several runs of `a += b`."""
    a, b = np.ones((2, cores, _TRIAL_FLOATS), np.float32)
    with ThreadPoolExecutor(cores) as pool:
        best = min(seconds_of(lambda: list(pool.map(np.add, a, b, a))) for _ in range(9))
    return 3 * a.nbytes / best
