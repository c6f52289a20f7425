import sys

import pytest

from tests.support import run

# Of bytes, to need only 2 GB a rank. It is the count of elements that MPI limits.
PROGRAM = """
import numpy as np
from memm_mpi.parallel.mpi import MpiCommunicator

comm = MpiCommunicator()
vector = np.full(2**31 + 5, 1 + comm.rank, np.int8)
vector[-1] *= 10

def holds(most, last):
    return vector[:-1].min() == vector[:-1].max() == most and vector[-1] == last

comm.reduce_array(vector)
comm.broadcast_array(vector)
assert holds(3, 30)
vector += comm.rank
comm.exchange(*(({}, {1: vector}) if comm.is_root else ({0: vector}, {})))
assert holds(4, 31)
"""


@pytest.mark.cluster
def test_vectors_of_over_two_to_the_31_elements_travel():
    run(sys.executable, "-m", "mpi4py", "-c", PROGRAM, ranks=2)
