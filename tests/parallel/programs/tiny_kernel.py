"""Call one small kernel on every rank at once, and print how many had to compile it."""

import sys

import numpy as np

from memm_mpi.arrays import F32
from memm_mpi.kernels import kernel
from memm_mpi.parallel.launch import launched_communicator


@kernel
def add_up(numbers: F32) -> float:
    total = 0.0
    for i in range(len(numbers)):
        total += numbers[i]
    return total


comm = launched_communicator()
comm.barrier()
assert add_up(np.arange(5, dtype=np.float32)) == 10
compiled = comm.gather("numba" in sys.modules)
if comm.is_root:
    print(sum(compiled))
