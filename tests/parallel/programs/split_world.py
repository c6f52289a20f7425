"""Odd and even ranks train apart, each pair on its own half of a corpus in memory."""

import sys
from pathlib import Path

from mpi4py import MPI

import memm_mpi

corpus, folder = map(Path, sys.argv[1:])
rank = MPI.COMM_WORLD.rank
pair = MPI.COMM_WORLD.Split(rank % 2)
lines = corpus.read_text("utf-8").splitlines()[rank % 2 :: 2]
sentences = map(str.split, lines) if pair.rank == 0 else None

ours, calls = pair.irecv(), []  # A pending receive must catch none of the library's messages.
model = memm_mpi.train(sentences, comm=pair, progress=calls.append, tol=1e-6)
pair.send("ours", 1 - pair.rank)

assert ours.wait() == "ours"
assert len(calls) == (model.training["iterations"] if pair.rank == 0 else 0)
model.save(folder / f"{rank}.h5")
