"""Writing every rank's examples to one feature store, through rank 0, a stretch at a time."""

from collections.abc import Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import I64, U32, U32x2, bounds_of
from memm_mpi.corpus.shard import run_starts
from memm_mpi.dataset import Dataset
from memm_mpi.errors import MemmError
from memm_mpi.features.examples import ExamplePiece, Examples
from memm_mpi.features.hashing import keys_of
from memm_mpi.features.padding import padded_bounds
from memm_mpi.features.rows import Rows
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.parallel.routing import Routes
from memm_mpi.settings import File
from memm_mpi.signals import signals_held
from memm_mpi.storage.feature_store import PartSizes, Stretch, writing_store
from memm_mpi.training.data.evidence import has_unknown_labels

_ROWS_AT_ONCE = 1 << 18


def write_store(dataset: Dataset, path: File, comm: Communicator) -> None:
    examples = {"train": dataset.train} | ({"dev": dataset.dev} if dataset.dev else {})
    radius = dataset.schema.plan.radius
    parts = [_Part(name, each, radius, comm) for name, each in examples.items()]
    mine = chain.from_iterable(part.stretches() for part in parts)
    sizes = {part.name: part.sizes for part in parts}
    is_partial = any(part.is_partial for part in parts)

    @signals_held()
    def write() -> None:
        arriving = _received(comm)
        try:
            with writing_store(path, dataset, sizes, is_partial) as put:
                for stretch in chain(mine, arriving):
                    if isinstance(stretch, MemmError):
                        raise stretch
                    put(stretch)
        finally:
            for _ in arriving:  # The others send, and are heard even after an error.
                pass

    if not comm.is_root:
        _send(mine, comm)
    comm.from_root(write)


def _send(stretches: Iterator[Stretch], comm: Communicator) -> None:
    comm.receive(0)  # Its turn. Otherwise small messages could pile up on rank 0.
    try:
        for stretch in stretches:
            comm.send(stretch, 0)
    except MemmError as error:  # Rank 0 must know, or it would keep a store with holes.
        comm.send(error, 0)
    comm.send(None, 0)


def _received(comm: Communicator) -> Iterator[Stretch | MemmError]:
    for rank in range(1, comm.size):
        comm.send(None, rank)
        while (message := comm.receive(rank)) is not None:
            yield message


class _Run(NamedTuple):
    """Consecutive sentences, and where they lie in their piece."""

    first_id: int
    sentences: slice
    positions: slice
    entries: slice

    def sizes(self) -> list[int]:
        return [span.stop - span.start for span in (self.sentences, self.positions, self.entries)]


class _Part:
    """Where in `train` or `dev` this rank's rows and sentences go."""

    def __init__(self, name: str, examples: Examples, radius: int, comm: Communicator) -> None:
        self.name, self._pieces, self._radius = name, examples.pieces, radius
        self._tables = [_PooledRows(rows, comm) for rows in examples.rows]
        runs = np.concatenate(comm.allgather(comm.each(self._outline)))
        self._first_ids, sentences, positions, entries = runs[np.argsort(runs[:, 0])].T
        self._starts = np.column_stack([bounds_of(positions), bounds_of(entries)])
        rows = [table.total for table in self._tables]
        self.sizes = PartSizes(int(sentences.sum()), int(positions.sum()), int(entries.sum()), rows)
        self.is_partial = has_unknown_labels(examples.pieces, comm)

    def stretches(self) -> Iterator[Stretch]:
        for number, table in enumerate(self._tables):
            for first in range(0, len(table.values), _ROWS_AT_ONCE):
                values = table.values[first : first + _ROWS_AT_ONCE]
                yield Stretch(self.name, "values", number, table.first + first, values)
        for piece in self._pieces:
            for run in self._runs(piece):
                yield from self._stretches_of(piece, run)

    def _stretches_of(self, piece: ExamplePiece, run: _Run) -> Iterator[Stretch]:
        position, entry = self._starts[np.searchsorted(self._first_ids, run.first_id)].tolist()
        yield Stretch(self.name, "lengths", None, run.first_id, piece.lengths[run.sentences])
        yield Stretch(self.name, "tags", None, position, piece.tags[run.positions])
        terms = piece.bags.entries[run.entries] if piece.bags.exist else run.positions
        for number, table in enumerate(self._tables):
            stored = table.stored_numbers[piece.row_numbers[number, terms]]
            yield Stretch(self.name, "rows", number, entry, stored)
        if piece.bags.exist:
            stops = piece.bags.bounds[1:][run.positions] - run.entries.start + entry
            yield Stretch(self.name, "bag_stops", None, position, stops)
            yield Stretch(self.name, "amounts", None, entry, piece.bags.amounts[terms])

    def _outline(self) -> I64:
        """Each run's first sentence, and its numbers of sentences, positions and entries."""
        runs = [(run.first_id, *run.sizes()) for piece in self._pieces for run in self._runs(piece)]
        return np.array(runs, np.int64).reshape(-1, 4)

    def _runs(self, piece: ExamplePiece) -> Iterator[_Run]:
        ids, bounds = piece.sentence_ids, padded_bounds(piece.lengths, self._radius)
        for first, stop in pairwise([*run_starts(ids), len(ids)]):
            positions = slice(bounds[first], bounds[stop])
            entries = piece.bags.entries_of(positions)
            yield _Run(int(ids[first]), slice(first, stop), positions, entries)


class _PooledRows:
    """A store's rows go by key. Each rank pools and numbers those in one range of keys."""

    def __init__(self, rows: Rows, comm: Communicator) -> None:
        routes = Routes((rows["key"] >> 32) * comm.size >> 32, comm)
        values = routes.send(rows["value"])
        _, firsts, places = np.unique(keys_of(values), return_index=True, return_inverse=True)
        counts = comm.allgather(len(firsts))
        self.values: U32x2 = values[firsts]
        self.first, self.total = sum(counts[: comm.rank]), sum(counts)
        numbers = routes.reply((1 + self.first + places).astype(np.uint32))
        self.stored_numbers: U32 = np.append(np.uint32(0), numbers)  # By this rank's row number.
