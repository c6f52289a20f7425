"""Tagged sentences with their features extracted: what training runs on and a store holds."""

from dataclasses import dataclass

import numpy as np

from memm_mpi.arrays import I64, U16, Array, U32x2
from memm_mpi.corpus.shard import Shard
from memm_mpi.features.hashing import distinct, keys_along
from memm_mpi.features.padding import NO_TAG, token_mask
from memm_mpi.features.rows import Rows, new_rows
from memm_mpi.features.templates import Plan, Table
from memm_mpi.threads import Threads


@dataclass
class Examples:
    """Arrays by position are padded, as `padding` lays them out."""

    rows: list[Rows]  # For each table, the values that occur here.
    row_numbers: U32x2  # (table, position), counting rows from 1. 0 where no template looks.
    tags: U16  # By position.
    lengths: I64  # By sentence.
    sentence_ids: I64  # By sentence: its number in the whole corpus.


def extract(
    tables: list[Table], plan: Plan, columns: U32x2, tags: Array, shard: Shard, threads: Threads
) -> Examples:
    """`tags` has one entry for each token, with no padding."""
    lengths = shard.sentences.lengths
    is_token = token_mask(lengths, plan.radius)
    padded_tags = np.full(len(is_token), NO_TAG, np.uint16)
    padded_tags[is_token] = tags
    row_numbers = np.empty((len(tables), len(is_token)), np.uint32)

    def extract_table(number: int) -> Rows:
        atoms = plan.atoms[plan.atom_bounds[number] : plan.atom_bounds[number + 1]]
        looked_at = np.zeros_like(is_token)
        for template in tables[number].templates:
            looked_at |= np.roll(is_token, template.shift)
        found = distinct(keys_along(columns, atoms), looked_at)
        row_numbers[number] = found.numbers
        values = columns[atoms[:, 0], found.firsts[:, None] + atoms[:, 1]]
        return new_rows(values, found.counts)

    rows = threads.map(extract_table, range(len(tables)))
    return Examples(rows, row_numbers, padded_tags, lengths, shard.sentence_ids)


def observe_pairs(examples: Examples, number: int, table: Table, tag_count: int) -> Array:
    """The `observed` bits of one table's rows."""
    positions = np.flatnonzero(examples.tags != NO_TAG)
    tags = examples.tags[positions].astype(np.int64)
    size = -(-len(table.templates) * tag_count // 8)
    observed = np.zeros((len(examples.rows[number]), size), np.uint8)
    for cell, template in enumerate(table.templates):
        row = examples.row_numbers[number, positions + template.shift].astype(np.int64) - 1
        byte, bit = np.divmod(cell * tag_count + tags, 8)
        np.bitwise_or.at(observed.reshape(-1), row * size + byte, (128 >> bit).astype(np.uint8))
    return observed
