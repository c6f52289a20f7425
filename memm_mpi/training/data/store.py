"""Writing every rank's examples to one feature store, through rank 0."""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from memm_mpi.arrays import I64
from memm_mpi.dataset import Dataset
from memm_mpi.features.examples import Examples
from memm_mpi.features.rows import Rows, join_rows, merge_rows
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.settings import File
from memm_mpi.storage.feature_store import write_part, writing_store
from memm_mpi.storage.version1 import row_order


def write_store(dataset: Dataset, path: File, comm: Communicator) -> None:
    parts = {"train": dataset.train} | ({"dev": dataset.dev} if dataset.dev else {})
    outlines = {name: _outline(examples, comm) for name, examples in parts.items()}
    shards = {name: _one_at_a_time(examples, comm) for name, examples in parts.items()}

    def write() -> None:
        try:
            if comm.is_root:
                with writing_store(path, dataset) as file:
                    for name, outline in outlines.items():
                        write_part(file, name, *outline, dataset.schema, shards[name])
        finally:
            for _ in chain(*shards.values()):  # The others send, and are heard even after an error.
                pass

    comm.each(write)


def _outline(examples: Examples, comm: Communicator) -> tuple[list[Rows], I64]:
    """On rank 0, all rows and every sentence's length."""
    rows = []
    for table_rows in examples.rows:
        merged = merge_rows(join_rows(comm.gather(table_rows) or [table_rows[:0]]))[0]
        rows.append(merged.take(row_order(merged)))
    mine = [(piece.sentence_ids, piece.lengths) for piece in examples.pieces]
    gathered = [*chain(*comm.gather(mine))]
    lengths = np.zeros(sum(len(sentence_ids) for sentence_ids, _ in gathered), np.int64)
    for sentence_ids, some_lengths in gathered:
        lengths[sentence_ids] = some_lengths
    return rows, lengths


def _one_at_a_time(examples: Examples, comm: Communicator) -> Iterator[Examples]:
    examples = Examples(examples.rows, [*examples.pieces])  # type: ignore[arg-type]
    if comm.is_root:
        yield examples
        yield from map(comm.receive, range(1, comm.size))
    else:
        comm.send(examples, 0)
