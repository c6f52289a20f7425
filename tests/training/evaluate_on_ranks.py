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
        weights = np.random.default_rng(0).normal(0, 0.1, gatherer.size)
        gatherer.scatter(weights.astype(np.float32), problem.x)
        results[f"value{number}"] = problem.evaluate()
        results[f"gradient{number}"] = gatherer.gather(problem.gradient)
        results[f"keys{number}"] = [key for rows in gatherer.rows.values() for key in rows["key"]]
if comm.is_root:
    np.savez(sys.argv[2], **results)
