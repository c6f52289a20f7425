"""Writing every rank's examples to one feature store, through rank 0, a stretch at a time."""

from collections.abc import Iterator
from itertools import chain, pairwise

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


class _Part:
    """Where in `train` or `dev` this rank's rows and sentences go."""

    def __init__(self, name: str, examples: Examples, radius: int, comm: Communicator) -> None:
        self.name, self._pieces, self._radius = name, examples.pieces, radius
        self._tables = [_PooledRows(rows, comm) for rows in examples.rows]
        runs = np.concatenate(comm.allgather(comm.each(self._outline)))
        self._first_ids, sentences, positions = runs[np.argsort(runs[:, 0])].T
        self._starts = bounds_of(positions)
        rows = [table.total for table in self._tables]
        self.sizes = PartSizes(int(sentences.sum()), int(self._starts[-1]), rows)
        self.is_partial = has_unknown_labels(examples.pieces, comm)

    def stretches(self) -> Iterator[Stretch]:
        for number, table in enumerate(self._tables):
            for first in range(0, len(table.values), _ROWS_AT_ONCE):
                values = table.values[first : first + _ROWS_AT_ONCE]
                yield Stretch(self.name, "values", number, table.first + first, values)
        for piece in self._pieces:
            for first_id, sentences, positions in self._runs(piece):
                start = int(self._starts[np.searchsorted(self._first_ids, first_id)])
                yield Stretch(self.name, "lengths", None, first_id, piece.lengths[sentences])
                yield Stretch(self.name, "tags", None, start, piece.tags[positions])
                for number, table in enumerate(self._tables):
                    stored = table.stored_numbers[piece.row_numbers[number, positions]]
                    yield Stretch(self.name, "rows", number, start, stored)

    def _outline(self) -> I64:
        """Each run's first sentence, and its numbers of sentences and of positions."""
        runs = [
            (first_id, sentences.stop - sentences.start, positions.stop - positions.start)
            for piece in self._pieces
            for first_id, sentences, positions in self._runs(piece)
        ]
        return np.array(runs, np.int64).reshape(-1, 3)

    def _runs(self, piece: ExamplePiece) -> Iterator[tuple[int, slice, slice]]:
        """Of each run of consecutive sentences: the first's id, and where it lies in the piece."""
        ids, bounds = piece.sentence_ids, padded_bounds(piece.lengths, self._radius)
        for first, stop in pairwise([*run_starts(ids), len(ids)]):
            yield int(ids[first]), slice(first, stop), slice(bounds[first], bounds[stop])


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
