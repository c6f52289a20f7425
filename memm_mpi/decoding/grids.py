"""Finding rows without hashing, for tables whose possible values are few enough to list.

Each column's symbols are numbered from 1, and 0 stands for any that no row has. A value's symbols
are then the digits of its place in the table's grid. Common symbols have low digits, and the column
with most symbols varies fastest, so the places in most use share a few cache lines.
"""

from collections.abc import Sequence
from itertools import pairwise
from math import prod
from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import I64, U32, U32x2, bounds_of, on_huge_pages
from memm_mpi.features.templates import Plan
from memm_mpi.kernels import inline

# A table gets a grid if that is small, or else neither large nor nearly empty.
_SMALL, _LARGE, _PLACES_PER_ROW = 1 << 16, 1 << 21, 64
_ONE = np.uint32(1)


class Grids(NamedTuple):
    digits: U32  # Column after column, by symbol + 1, which makes padding 0. Each ends with a 0.
    digit_bounds: I64  # A column that no grid reads has none.
    strides: U32  # By atom.
    cells: U32  # Grid after grid: the first cell of the row at each place, or 0.
    bounds: I64  # A table without a grid has no places.


def make_grids(plan: Plan, values: Sequence[U32x2], row_cells: Sequence[U32]) -> Grids:
    """`values` and `row_cells` have an entry for each row of each table."""
    columns = plan.atoms[:, 0]
    symbols = [along + _ONE for table in values for along in table.T]  # By atom.
    digits = [
        _digits_by_frequency([symbols[atom] for atom in np.flatnonzero(columns == column)])
        for column in range(columns.max() + 1)
    ]
    radices = np.array([each.max() + 1 for each in digits], np.int64)[columns]
    strides, grids = np.zeros(len(columns), np.uint32), []
    for (first, stop), cells in zip(pairwise(plan.atom_bounds), row_cells, strict=True):
        if prod(radices[first:stop].tolist()) > min(_SMALL + _PLACES_PER_ROW * len(cells), _LARGE):
            grids.append(cells[:0])
            continue
        size, places = 1, np.zeros(len(cells), np.uint32)
        for atom in first + np.argsort(-radices[first:stop]):
            strides[atom], size = size, size * radices[atom]
            places += strides[atom] * digits[columns[atom]][symbols[atom]]
        grids.append(np.zeros(size, np.uint32))
        grids[-1][places] = cells
    is_read = np.bincount(columns, strides) > 0
    digits = [each if read else each[:0] for each, read in zip(digits, is_read, strict=True)]
    return Grids(*_end_to_end(digits), strides, *_end_to_end(grids))


def _digits_by_frequency(symbols: list[U32]) -> U32:
    counts = np.bincount(np.concatenate([np.zeros(0, np.uint32), *symbols]))
    seen, digits = np.flatnonzero(counts), np.zeros(len(counts) + 1, np.uint32)
    digits[seen[np.argsort(-counts[seen])]] = np.arange(1, len(seen) + 1)
    return digits


def _end_to_end(parts: list[U32]) -> tuple[U32, I64]:
    return on_huge_pages(np.concatenate(parts)), bounds_of(np.array([len(part) for part in parts]))


@inline
def fill_digits(grids: Grids, columns: U32x2, size: int, digits: U32x2) -> None:
    """Translate the first `size` symbols of each column that a grid reads."""
    for column in range(len(grids.digit_bounds) - 1):
        by_symbol = grids.digits[grids.digit_bounds[column] : grids.digit_bounds[column + 1]]
        unseen = np.uint32(len(by_symbol) - 1)
        for i in range(size if len(by_symbol) else 0):
            digits[column, i] = by_symbol[min(np.uint32(columns[column, i] + _ONE), unseen)]


@inline
def look_up_in_grid(grids: Grids, plan: Plan, table: int, digits: U32x2, cells: U32) -> None:
    """`digits` must be filled as far as `cells` is long."""
    for i in range(len(cells)):
        cells[i] = 0
    for atom in range(plan.atom_bounds[table], plan.atom_bounds[table + 1]):
        along = digits[plan.atoms[atom, 0], plan.atoms[atom, 1] : len(cells)]
        stride = grids.strides[atom]
        for i in range(len(along)):
            cells[i] += stride * along[i]
    grid = grids.cells[grids.bounds[table] :]
    for i in range(len(cells)):
        cells[i] = grid[cells[i]]
