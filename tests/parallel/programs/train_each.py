"""Train every job in a folder's list. One launch then serves many tests."""

import json
import sys
from pathlib import Path

from mpi4py import MPI

import memm_mpi

folder = Path(sys.argv[1])
for name, options in json.loads((folder / "jobs.json").read_text()).items():
    try:
        model = memm_mpi.train(comm=MPI.COMM_WORLD, **options)
    except memm_mpi.MemmError as error:
        (folder / f"{name}.error{MPI.COMM_WORLD.rank}").write_text(str(error), "utf-8")
        continue
    if MPI.COMM_WORLD.rank == 0:
        model.save(folder / f"{name}.h5")
