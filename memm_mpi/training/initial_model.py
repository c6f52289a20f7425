"""The `--init` model, with its rows spread over the ranks that their keys hash to."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from memm_mpi.arrays import I64, U64, bounds_of, expand_runs
from memm_mpi.contents import ModelContents, TableWeights, Transitions
from memm_mpi.features.hashing import keys_of, locate
from memm_mpi.features.rows import row_sizes
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.parallel.routing import group_by_rank
from memm_mpi.schema import Schema
from memm_mpi.settings import File
from memm_mpi.storage.model_file import in_pieces, reading_model

_Opened = AbstractContextManager[tuple[ModelContents, Iterable[tuple[int, TableWeights]]]]

_LINEAGE = "adaptations", "from_stock"


@dataclass(frozen=True)
class InitialModel:
    """Every rank must call each method, in the same order."""

    schema: Schema
    model_type: str
    transitions: Transitions
    checksum: str  # Of the weights, in the file's order. Stores and checkpoints record it.
    lineage: dict[str, Any]  # The part of its log that a model trained from it keeps.
    shares: list[TableWeights]  # This rank's rows of each table.
    comm: Communicator
    tagger: ModelContents | None  # Only rank 0 has it.

    def spread_tagger(self) -> "InitialModel | None":
        if not self.comm.broadcast(self.tagger is not None):
            return None

        def in_memory() -> _Opened:
            assert self.tagger
            return nullcontext((self.tagger, in_pieces(self.tagger).pieces))

        return _spread(in_memory, self.comm)

    @property
    def pairs(self) -> str:
        return "observed" if self.shares[0].is_sparse else "all"

    def fetch(self, table: int, keys: U64) -> TableWeights:
        """The rows that have these keys, in no particular order."""
        found = [rows[rows >= 0] for rows in self._ask(table, keys)]
        replies = _take(self.shares[table], found, _row_size(self.schema, table))
        return _join(self.comm.alltoall(replies))

    def all_but(self, table: int, keys: U64) -> TableWeights:
        """This rank's share of the rows whose keys no rank names."""
        share, named = self.shares[table], np.concatenate(self._ask(table, keys))
        rest = np.delete(np.arange(len(share.values)), named[named >= 0])
        return _take(share, [rest], _row_size(self.schema, table))[0]

    def _ask(self, table: int, keys: U64) -> list[I64]:
        """For each rank, where in this rank's share the keys are that it asks here for, or -1."""
        asked = self.comm.alltoall([keys[group] for group in _by_rank(keys, self.comm.size)])
        rows = locate(np.concatenate(asked), keys_of(self.shares[table].values))
        return np.split(rows, np.cumsum([len(some) for some in asked[:-1]], dtype=np.int64))


def load_initial_model(path: File, comm: Communicator) -> InitialModel:
    """Only rank 0 opens the file, and it deals the tables out a piece at a time."""
    return _spread(partial(reading_model, path), comm)


def _spread(open_model: Callable[[], _Opened], comm: Communicator) -> InitialModel:
    received: dict[int, list[TableWeights]] = defaultdict(list)
    tagger = None

    def deal() -> tuple[ModelContents, str]:
        nonlocal tagger
        digest = hashlib.sha256()
        try:
            with open_model() as (outline, pieces):
                tagger = outline.tagger
                for table, piece in pieces:
                    digest.update(piece.weights.data)
                    groups = _by_rank(keys_of(piece.values), comm.size)
                    mine, *others = _take(piece, groups, _row_size(outline.schema, table))
                    received[table].append(mine)
                    for rank, theirs in enumerate(others, 1):
                        comm.send((table, theirs), rank)
        finally:
            for rank in range(1, comm.size):  # After an error too, so that none waits for ever.
                comm.send(None, rank)
        return replace(outline, tables=[], tagger=None), digest.hexdigest()

    if not comm.is_root:
        for table, piece in iter(partial(comm.receive, 0), None):
            received[table].append(piece)
    outline, checksum = comm.from_root(deal)
    shares = [_join(received.pop(table)) for table in sorted(received)]
    schema, model_type, transitions = outline.schema, outline.model_type, outline.transitions
    lineage = {key: outline.training[key] for key in _LINEAGE if key in outline.training}
    return InitialModel(schema, model_type, transitions, checksum, lineage, shares, comm, tagger)


def _row_size(schema: Schema, table: int) -> int:
    return len(schema.templates.tables[table].templates) * len(schema.tags)


def _by_rank(keys: U64, size: int) -> list[I64]:
    """For each rank, the indices of the keys that hash to it."""
    return group_by_rank((keys >> 24) % size, size)


def _take(table: TableWeights, groups: list[I64], row_size: int) -> list[TableWeights]:
    """A table for each group of row numbers."""
    if table.is_sparse:
        sizes = row_sizes(table.rows(), row_size)
        starts = bounds_of(sizes)
        weights = [table.weights[expand_runs(starts[rows], sizes[rows])] for rows in groups]
    else:
        weights = [table.weights.reshape(-1, row_size)[rows].reshape(-1) for rows in groups]
    return [
        TableWeights(table.values[rows], table.observed[rows], some)
        for rows, some in zip(groups, weights, strict=True)
    ]


def _join(parts: list[TableWeights]) -> TableWeights:
    return TableWeights(*map(np.concatenate, zip(*parts, strict=True)))
