"""Saves the objective and gradient at seeded weights, for each set of options given as JSON."""

import json
import sys

import numpy as np

from memm_mpi.parallel.launch import launched_communicator
from memm_mpi.training.parameters.gather import Gatherer
from tests.training.reference import make_problem

comm = launched_communicator()
results = {}
with comm.guard():
    for number, options in enumerate(json.loads(sys.argv[1])):
        problem = make_problem(options.pop("corpus"), comm, l2=0.2, **options)
        gatherer = Gatherer(problem.partition, problem.schema.templates)
        chance = np.random.default_rng(0)
        for piece in gatherer.scatter(problem.x):
            piece[:] = chance.normal(0, 0.1, len(piece))
        results[f"value{number}"] = problem.evaluate()
        results[f"gradient{number}"] = np.concatenate([*gatherer.gather(problem.gradient)])
        owned = comm.allgather(np.concatenate([r["key"] for r in problem.partition.owned_rows]))
        results[f"keys{number}"] = np.sort(np.concatenate(owned))
if comm.is_root:
    np.savez(sys.argv[2], **results)
