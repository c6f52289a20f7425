"""Saves the objective and gradient at seeded weights, for each set of options given as JSON."""

import json
import sys

import numpy as np

from memm_mpi.parallel.launch import launched_team
from memm_mpi.training.collection import Collection
from tests.training.reference import make_problem

team = launched_team()
results = {}
with team.guard():
    for number, options in enumerate(json.loads(sys.argv[1])):
        problem = make_problem(options.pop("corpus"), team, l2=0.2, **options)
        collection = Collection(problem.partition)
        weights = np.random.default_rng(0).normal(0, 0.1, collection.bounds[-1])
        collection.deal(weights.astype(np.float32), problem.x)
        results[f"value{number}"] = problem.evaluate()
        results[f"gradient{number}"] = collection.collect(problem.gradient)
        results[f"keys{number}"] = [key for rows in collection.rows for key in rows["key"]]
if team.is_root:
    np.savez(sys.argv[2], **results)
