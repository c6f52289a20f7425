"""Reading one rank's slice of a feature store. No rank reads the whole of any array."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import TypeVar

import numpy as np

from memm_mpi.arrays import I64, U32, U32x2, bounds_of
from memm_mpi.corpus.shard import PIECE
from memm_mpi.dataset import Dataset
from memm_mpi.features.bags import Bags
from memm_mpi.features.examples import ExamplePiece, Examples
from memm_mpi.features.hashing import Numbering, distinct, keys_of
from memm_mpi.features.rows import new_rows
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.parallel.routing import Routes
from memm_mpi.settings import File
from memm_mpi.spool import Scratch, Spool
from memm_mpi.storage.feature_store import StoredPart, reading_store
from memm_mpi.storage.hdf5 import reporting_damage
from memm_mpi.threads import split_evenly

T = TypeVar("T")


def read_store(path: File, comm: Communicator, scratch: Scratch) -> Dataset:
    with ExitStack() as stack:
        store = comm.each(lambda: stack.enter_context(reading_store(path)))
        train = _Slice(path, store.train, comm).read(scratch)
        dev = _Slice(path, store.dev, comm).read(scratch) if store.dev else None
    return Dataset(store.schema, store.origin, store.options, train, dev, store.unseen_tags)


class _Slice:
    def __init__(self, path: File, part: StoredPart, comm: Communicator) -> None:
        self._path, self._part, self._comm = path, part, comm

    def read(self, scratch: Scratch) -> Examples:
        cuts, numberings = self._cuts(), [Numbering() for _ in self._part.sizes.rows]
        (first, tokens_before), (stop, _) = cuts[self._comm.rank : self._comm.rank + 2].tolist()
        used = [[np.zeros(0, np.uint32)] for _ in numberings]

        def renumber() -> Spool[ExamplePiece]:
            pieces: Spool[ExamplePiece] = scratch.spool()
            for piece in map(_with_terms_shared, self._pieces(first, stop, tokens_before)):
                for table, numbers in enumerate(piece.row_numbers):
                    stored = numbers.copy()
                    firsts = numberings[table].add(keys_of(stored[:, None]), stored != 0, numbers)
                    if piece.bags.exist:
                        numberings[table].recount(numbers, piece.bags.uses())
                    used[table].append(stored[firsts] - 1)
                pieces.append(piece)
            return pieces

        pieces = self._each(renumber)
        rows = [
            new_rows(self._values(table, np.concatenate(used[table])), numbering.counts)
            for table, numbering in enumerate(numberings)
        ]
        return Examples(rows, pieces)

    def _cuts(self) -> I64:
        """The sentences and tokens before each rank's slice, and last in all.

        A sentence falls to the rank in whose even share of the tokens its middle lies.
        """
        comm, part = self._comm, self._part
        first, stop = (part.sizes.sentences * n // comm.size for n in (comm.rank, comm.rank + 1))
        mine = self._each(lambda: sum(int(block.sum()) for block in part.lengths(first, stop)))
        tokens = comm.allgather(mine)
        self._each(lambda: part.check_total(sum(tokens)))
        targets = sum(tokens) * np.arange(comm.size + 1) / comm.size

        def count() -> I64:
            counts, before = np.zeros((len(targets), 2), np.int64), sum(tokens[: comm.rank])
            for block in part.lengths(first, stop):
                bounds = bounds_of(block)
                sentences = np.searchsorted(before + bounds[:-1] + block / 2, targets)
                counts += np.column_stack([sentences, bounds[sentences]])
                before += int(bounds[-1])
            return counts

        counts = self._each(count)
        return comm.allreduce(counts.reshape(-1).astype(float)).reshape(-1, 2).astype(np.int64)

    def _pieces(self, first: int, stop: int, tokens_before: int) -> Iterator[ExamplePiece]:
        for block in self._part.lengths(first, stop):
            for some in split_evenly(block, block.sum() // PIECE + 1):
                if len(lengths := block[some]):
                    yield self._part.piece(first, tokens_before, lengths)
                    first, tokens_before = first + len(lengths), tokens_before + int(lengths.sum())

    def _values(self, table: int, wanted: U32) -> U32x2:
        """Each rank reads one stretch of the table's values, and gives the others what they use."""
        step = self._part.sizes.rows[table] // self._comm.size + 1
        first = step * self._comm.rank
        stretch = self._each(lambda: self._part.values(table, first, first + step))
        routes = Routes(wanted // step, self._comm)
        return routes.reply(stretch[routes.send(wanted) - first])

    def _each(self, work: Callable[[], T]) -> T:
        """Damage that one rank finds stops them all."""
        return self._comm.each(reporting_damage(self._path)(work))


def _with_terms_shared(piece: ExamplePiece) -> ExamplePiece:
    """A store spells out each entry of a bag. In memory, those that are alike share a term."""
    if not piece.bags.exist:
        return piece
    bounds, _, amounts = piece.bags
    terms = distinct(keys_of(np.column_stack([piece.row_numbers[0], amounts.view(np.uint32)])))
    bags = Bags(bounds, terms.numbers - 1, amounts[terms.firsts])
    return piece._replace(row_numbers=piece.row_numbers.take(terms.firsts, axis=1), bags=bags)
