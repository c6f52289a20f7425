"""Reads each corpus of a JSON list, in a folder of each rank's own, and prints what came of it."""

import json
import os
import sys
import warnings
from pathlib import Path

from memm_mpi.corpus import CorpusReader
from memm_mpi.errors import InputError
from memm_mpi.parallel.launch import launched_communicator
from memm_mpi.spool import IN_MEMORY
from memm_mpi.tasks import TASKS
from memm_mpi.threads import Threads
from memm_mpi.training.data.scatter import scatter_files


def read(paths, task):
    reader = CorpusReader(paths, needs_tags=task.needs_tags)
    try:
        shard, files = scatter_files(reader, task, comm, threads, IN_MEMORY)
    except InputError as error:
        return {"error": str(error)}
    mine = [
        pair for part, ids in shard for pair in zip(ids.tolist(), part.sentences(), strict=True)
    ]
    shards = comm.allgather(mine)
    return {
        "sentences": sorted(pair for pairs in shards for pair in pairs),
        "files": files,
        "sizes": [sum(len(sentence) for _, sentence in pairs) for pairs in shards],
    }


comm = launched_communicator()
folder, corpora = sys.argv[1], json.loads(sys.argv[2])
os.chdir(f"{folder}/host{comm.rank}")
results = {}
with comm.guard(), Threads(2) as threads:
    for name, (task, paths) in corpora.items():
        with warnings.catch_warnings(record=True, action="always") as caught:
            results[name] = read(paths, TASKS[task])
        said = comm.allgather([str(warning.message) for warning in caught])
        results[name]["warnings"] = [message for messages in said for message in messages]
if comm.is_root:
    Path(folder, f"results{comm.size}.json").write_text(json.dumps(results))
