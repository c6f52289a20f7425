"""Rows of a table, as a NumPy record array that sorts, travels and merges in one piece.

| Field      | Meaning                                                                    |
| `key`      | The hash of `value`                                                        |
| `value`    | The symbols                                                                |
| `count`    | Occurrences in the training text                                           |
| `pinned`   | Keep the row however rare it is                                            |
| `observed` | A bit for each (cell, tag) that has a weight. No bytes at all if every one |
"""

from typing import TypeAlias

import numpy as np

from memm_mpi.arrays import F32, I64, Array, F32x2, U32x2
from memm_mpi.features.hashing import distinct, keys_of

Rows: TypeAlias = Array


def new_rows(values: U32x2, counts: Array | int = 0, observed: Array | None = None) -> Rows:
    fields = [
        ("key", np.uint64, ()),
        ("count", np.int64, ()),
        ("value", np.uint32, values.shape[1:]),
        ("pinned", np.bool_, ()),
        ("observed", np.uint8, (0,) if observed is None else observed.shape[1:]),
    ]
    rows = np.zeros(len(values), np.dtype(fields, align=True))
    rows["key"], rows["value"], rows["count"] = keys_of(values), values, counts
    if observed is not None:
        rows["observed"] = observed
    return rows


def join_rows(parts: list[Rows]) -> Rows:
    # As opaque bytes, which NumPy copies many times faster than field by field.
    opaque = f"V{parts[0].itemsize}"
    return np.concatenate([part.view(opaque) for part in parts]).view(parts[0].dtype)


def merge_rows(rows: Rows) -> tuple[Rows, I64]:
    """Pool the rows that have one key. Also returns where each of `rows` went."""
    found = distinct(rows["key"])
    where = found.numbers.astype(np.int64) - 1
    merged = rows.take(found.firsts)
    repeated = np.flatnonzero(found.firsts[where] != np.arange(len(rows)))
    for name, pool in ("count", np.add), ("pinned", np.logical_or), ("observed", np.bitwise_or):
        pool.at(merged[name], where[repeated], rows[name][repeated])
    return merged, where


def frequency_class(rows: Rows) -> Array:
    """Small for common rows. Sorting by it packs the rows in most use into few pages."""
    return (255 - np.frexp(rows["count"])[1]).astype(np.uint8)


def is_sparse(rows: Rows) -> bool:
    return bool(rows.dtype["observed"].shape[0])


def row_sizes(rows: Rows, full_size: int) -> I64:
    """How many weights each row has. `full_size` is its cells times the tags."""
    if is_sparse(rows):
        return np.bitwise_count(rows["observed"]).sum(axis=1, dtype=np.int64)
    return np.full(len(rows), full_size)


def observed_pairs(rows: Rows) -> tuple[I64, I64]:
    """(row, cell * tags + tag) of each weight of sparse rows, in order."""
    row, byte = np.nonzero(rows["observed"])
    which, bit = np.nonzero(np.unpackbits(rows["observed"][row, byte][:, None], axis=1))
    return row[which], 8 * byte[which] + bit


def to_full(rows: Rows, weights: F32, full_size: int) -> F32x2:
    """The weights as (rows, cells * tags), with zeros for the pairs that have none."""
    if not is_sparse(rows):
        return weights.reshape(len(rows), full_size)
    full = np.zeros((len(rows), full_size), np.float32)
    full[observed_pairs(rows)] = weights
    return full


def from_full(rows: Rows, full: F32x2) -> F32:
    return full[observed_pairs(rows)] if is_sparse(rows) else full.reshape(-1)
