"""Tagged sentences with their features extracted: what training runs on and a store holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import I64, U16, U32, Array, I64x2, U8x2, U32x2, signed
from memm_mpi.corpus.labels import UNKNOWN
from memm_mpi.features.bags import NO_BAGS, Bags
from memm_mpi.features.hashing import Numbering, keys_along
from memm_mpi.features.padding import NO_TAG
from memm_mpi.features.rows import Rows, new_rows
from memm_mpi.features.templates import Plan, Table
from memm_mpi.kernels import inline, kernel
from memm_mpi.spool import Scratch, Spool
from memm_mpi.threads import Threads


class ExamplePiece(NamedTuple):
    """Whole sentences. Arrays by position are padded, as `padding` lays them out."""

    row_numbers: U32x2  # (table, position), counting rows from 1. 0 where no template looks.
    tags: U16  # By position.
    lengths: I64  # By sentence.
    sentence_ids: I64  # By sentence: its number in the whole corpus.
    bags: Bags = NO_BAGS  # If there are any, `row_numbers` goes by their terms.

    def is_partial(self) -> bool:
        return bool(((self.tags >= UNKNOWN) & (self.tags != NO_TAG)).any())


@dataclass
class Examples:
    rows: list[Rows]  # For each table, the values that occur here.
    pieces: Spool[ExamplePiece]


class Derived(NamedTuple):
    """A piece as it is before its rows are numbered."""

    columns: U32x2
    tags: U16
    lengths: I64
    sentence_ids: I64
    bags: Bags


class ExamplesBuilder:
    """Numbers each table's rows in order of first use, over all the pieces."""

    def __init__(self, tables: list[Table], plan: Plan, scratch: Scratch) -> None:
        self._tables, self._plan = tables, plan
        self._pieces: Spool[ExamplePiece] = scratch.spool()
        self._numberings = [Numbering() for _ in tables]
        self._values = [[np.zeros((0, len(table.shape)), np.uint32)] for table in tables]

    def add(self, batch: Sequence[Derived], threads: Threads) -> None:
        def number_rows(table: int) -> None:
            for derived, piece in zip(batch, pieces, strict=True):
                self._number_rows(table, derived.columns, piece)

        # Allocated by this thread, they fill the holes that the text leaves in its heap.
        tables = len(self._tables)
        pieces = [
            ExamplePiece(
                np.empty((tables, columns.shape[1]), np.uint32), tags.copy(), lengths, ids, bags
            )
            for columns, tags, lengths, ids, bags in batch
        ]
        threads.map(number_rows, range(len(self._tables)))
        for piece in pieces:
            self._pieces.append(piece)

    def finish(self) -> Examples:
        by_table = zip(self._values, self._numberings, strict=True)
        rows = [new_rows(np.concatenate(values), each.counts) for values, each in by_table]
        return Examples(rows, self._pieces)

    def _number_rows(self, table: int, columns: U32x2, piece: ExamplePiece) -> None:
        atoms = self._plan.atoms[slice(*self._plan.atom_bounds[table : table + 2])]
        keys, looked_at = keys_along(columns, atoms), _looked_at(piece, self._tables[table])
        firsts = self._numberings[table].add(keys, looked_at, piece.row_numbers[table])
        if piece.bags.exist:
            self._numberings[table].recount(piece.row_numbers[table], piece.bags.uses())
        self._values[table].append(columns[atoms[:, 0], firsts[:, None] + atoms[:, 1]])


def _looked_at(piece: ExamplePiece, table: Table) -> Array:
    """Where any of the table's templates reads a value."""
    if piece.bags.exist:
        return np.ones(len(piece.bags.amounts), bool)
    is_token = piece.tags != NO_TAG
    looked_at = np.zeros_like(is_token)
    for template in table.templates:
        looked_at |= np.roll(is_token, template.shift)
    return looked_at


def observe_pairs(examples: Examples, tables: list[Table], tag_count: int) -> list[Array]:
    """The `observed` bits of each table's rows."""
    observed = [
        np.zeros((len(rows), -(-len(table.templates) * tag_count // 8)), np.uint8)
        for rows, table in zip(examples.rows, tables, strict=True)
    ]
    for piece in examples.pieces:
        if piece.bags.exist:
            _observe_bags(piece.row_numbers[0], piece.tags, piece.bags, observed[0])
            continue
        for row_numbers, table, bits in zip(piece.row_numbers, tables, observed, strict=True):
            for cell, template in enumerate(table.templates):
                _observe(row_numbers, piece.tags, template.shift, cell * tag_count, bits)
    return observed


@kernel
def _observe(row_numbers: U32, tags: U16, shift: int, first_pair: int, observed: U8x2) -> None:
    for i in range(len(tags)):
        if tags[i] < UNKNOWN and row_numbers[i + shift]:
            _mark(observed, row_numbers[i + shift], first_pair + signed(tags[i]))


@kernel
def _observe_bags(row_numbers: U32, tags: U16, bags: Bags, observed: U8x2) -> None:
    for i in range(len(tags)):
        if tags[i] < UNKNOWN:
            for entry in range(bags.bounds[i], bags.bounds[i + 1]):
                _mark(observed, row_numbers[bags.entries[entry]], signed(tags[i]))


@inline
def _mark(observed: U8x2, row_number: int, pair: int) -> None:
    observed[signed(row_number) - 1, pair // 8] |= 128 >> pair % 8


def count_transitions(pieces: Spool[ExamplePiece], tags: int) -> I64x2:
    """(previous, next) counts, in which index `tags` is the sentence's edge."""
    counts = np.zeros((tags + 2, tags + 2), np.int64)  # Pairs with an unknown tag fall in the last.
    for piece in pieces:
        _count_transitions(piece.tags, counts)
    counts[tags, tags] = 0
    return counts[:-1, :-1].copy()


@kernel
def _count_transitions(gold: U16, counts: I64x2) -> None:
    previous = edge = len(counts) - 2
    for i in range(len(gold)):
        tag = edge if gold[i] == NO_TAG else min(signed(gold[i]), edge + 1)
        counts[previous, tag] += 1
        previous = tag
