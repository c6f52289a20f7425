"""Writing every rank's examples to one feature store, through rank 0."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from memm_mpi.arrays import I64
from memm_mpi.features.dataset import Dataset
from memm_mpi.features.examples import Examples
from memm_mpi.features.rows import Rows, canonical_order, join_rows, merge_rows
from memm_mpi.parallel.team import Team
from memm_mpi.settings import File
from memm_mpi.storage.feature_store import write_part, writing_store


def write_store(dataset: Dataset, path: File, team: Team) -> None:
    parts = {"train": dataset.train} | ({"dev": dataset.dev} if dataset.dev else {})
    outlines = {name: _outline(examples, team) for name, examples in parts.items()}
    shards = {name: _one_at_a_time(examples, team) for name, examples in parts.items()}

    def write() -> None:
        try:
            if team.is_root:
                with writing_store(path, dataset) as file:
                    for name, outline in outlines.items():
                        write_part(file, name, *outline, dataset.schema.plan.reach, shards[name])
        finally:
            for _ in chain(*shards.values()):  # The others send, and are heard even after an error.
                pass

    team.each(write)


def _outline(examples: Examples, team: Team) -> tuple[list[Rows], I64]:
    """On rank 0, all rows and every sentence's length."""
    rows = []
    for table_rows in examples.rows:
        merged = merge_rows(join_rows(team.gather(table_rows) or [table_rows[:0]]))[0]
        rows.append(merged.take(canonical_order(merged)))
    gathered = team.gather((examples.places, examples.lengths))
    lengths = np.zeros(sum(len(places) for places, _ in gathered), np.int64)
    for places, some_lengths in gathered:
        lengths[places] = some_lengths
    return rows, lengths


def _one_at_a_time(examples: Examples, team: Team) -> Iterator[Examples]:
    if team.is_root:
        yield examples
        yield from map(team.receive, range(1, team.size))
    else:
        team.send(examples, 0)
