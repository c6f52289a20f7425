"""Fits the pickled X and y in a folder over a communicator. Each rank leaves what it saw."""

import pickle
import sys
from pathlib import Path

from mpi4py import MPI
from sklearn.base import clone

from memm_mpi.sklearn import CRF

folder, comm = Path(sys.argv[1]), MPI.COMM_WORLD.Dup()  # Unlike the world, this has no pickle.
X, y = pickle.loads((folder / "data.pickle").read_bytes()) if comm.rank == 0 else (None, None)


def refusal(X, y, **parameters):
    try:
        CRF(comm=comm, **parameters).fit(X, y)
    except ValueError as error:
        return str(error)


refusals = [
    refusal([[{"size": float("nan") if comm.rank == 0 else 1}]], [["O"]]),
    refusal(None, y),
    refusal(X, y, c2=1 + comm.rank),
    refusal(X, y, delta=0.1 if comm.rank == 1 else None),
]
crf = clone(CRF(comm=comm))
assert crf.comm is comm
crf.fit(X, y, X, y)
(folder / f"{comm.rank}.pickle").write_bytes(pickle.dumps((crf, refusals)))
assert crf.comm is comm
