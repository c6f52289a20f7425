"""Streams numbers through a pool in which rank 0 is stuck, and prints what rank 0 saw."""

import json
import sys
import time
from itertools import count, islice
from pathlib import Path

from memm_mpi.parallel.launch import launched_communicator
from memm_mpi.parallel.pool import RankPool

comm, helped = launched_communicator(), Path(sys.argv[1])
numbers = count()


def square(number):
    while comm.is_root and not helped.exists():
        time.sleep(0.01)
    if number >= 5:
        helped.touch()
    if number == 200:
        raise ValueError(number)
    return number**2, comm.rank


pool = RankPool(comm)
if comm.is_root:
    with pool:
        results = pool.stream(square, numbers, threads=1)
        squares, ranks = zip(*islice(results, 200), strict=True)
        try:
            next(results)
        except ValueError as error:
            print(json.dumps([squares, ranks, error.args[0], next(numbers)]))
else:
    pool.serve()
