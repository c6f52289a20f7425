"""A model's weights, indexed so that compiled code can find a value's row."""

from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import F32, I64, U64, F32x2, U32x2, U64x2, aligned_zeros, bounds_of
from memm_mpi.contents import TableWeights
from memm_mpi.decoding.grids import Grids, fill_digits, look_up_in_grid, make_grids
from memm_mpi.features.cells import Layout, SparseCells
from memm_mpi.features.hashing import fill_keys, insert, look_up
from memm_mpi.features.scoring import BLOCK, Lookup, score_all
from memm_mpi.features.templates import Plan
from memm_mpi.kernels import inline, kernel
from memm_mpi.kernels.vector import peek, prefetch
from memm_mpi.model import Model

_SLOTS_PER_ROW = 3
_BUSY_SHARE, _FEW_WEIGHTS = 1 / 16, 3  # A busy row has at least this much of both.


class IndexedWeights(NamedTuple):
    plan: Plan
    grids: Grids
    # A hash table for each table without a grid, from a value's key to its row's first cell.
    indexes: U64x2
    index_bounds: I64
    row_widths: I64  # By table, in cells.
    sparse: SparseCells
    vector: F32
    cell_size: int  # 0 if cells are sparse.

    @property
    def is_sparse(self) -> bool:
        return not self.cell_size


class RowScratch(NamedTuple):
    keys: U64
    digits: U32x2


def lay_out(model: Model) -> tuple[F32, Layout]:
    """All its weights in one vector."""
    schema = model.schema
    widths = [len(table.templates) for table in schema.templates.tables]
    tables = [
        _fill_busy_rows(table, width * len(schema.tags))
        for table, width in zip(model.tables, widths, strict=True)
    ]
    layout = Layout([table.rows() for table in tables], widths, len(schema.tags))
    vector = aligned_zeros(layout.size)
    np.concatenate([table.weights for table in tables], out=vector[layout.spans[0].start :])
    return vector, layout


def index_weights(model: Model) -> tuple[IndexedWeights, Layout]:
    schema, (vector, layout) = model.schema, lay_out(model)
    rows, widths = layout.batches, layout.widths
    cells = [layout.row_cells(table)[:-1].astype(np.uint32) for table in range(len(rows))]
    grids = make_grids(schema.plan, [table.values for table in model.tables], cells)
    is_hashed = np.diff(grids.bounds) == 0
    # Small tables get room to spare, since each collision is a mispredicted branch.
    bounds = bounds_of(is_hashed * [_SLOTS_PER_ROW * len(each) + 4096 for each in rows])
    index = np.zeros((bounds[-1], 2), np.uint64)
    for table in np.flatnonzero(is_hashed).tolist():
        insert(index[bounds[table] : bounds[table + 1]], rows[table]["key"].copy(), cells[table])
    cell_size = 0 if layout.is_sparse else len(schema.tags)
    weights = IndexedWeights(
        schema.plan, grids, index, bounds, np.array(widths), layout.sparse, vector, cell_size
    )
    return weights, layout


def _fill_busy_rows(table: TableWeights, full_size: int) -> TableWeights:
    """Give zeros to the sparse rows that have many weights: a full row is added in wide steps."""
    if not table.is_sparse:
        return table
    sizes = np.bitwise_count(table.observed).sum(axis=1, dtype=np.int64)
    is_busy = sizes >= max(full_size * _BUSY_SHARE, _FEW_WEIGHTS)
    was_there = np.unpackbits(table.observed[is_busy], axis=1, count=full_size).view(bool)
    observed = table.observed.copy()
    observed[is_busy] = np.packbits(np.ones(full_size, bool))
    is_old = np.repeat(~is_busy, np.where(is_busy, full_size, sizes))
    is_old[~is_old] = was_there.reshape(-1)
    weights = np.zeros(len(is_old), np.float32)
    weights[is_old] = table.weights
    return TableWeights(table.values, observed, weights)


def row_scratch(weights: IndexedWeights, size: int) -> RowScratch:
    columns = len(weights.grids.digit_bounds) - 1
    return RowScratch(np.empty(size, np.uint64), np.empty((columns, size), np.uint32))


@inline
def find_rows(
    weights: IndexedWeights, columns: U32x2, size: int, scratch: RowScratch, row_cells: U32x2
) -> None:
    """Fill `row_cells` for the first `size` padded positions."""
    plan, keys = weights.plan, scratch.keys[:size]
    fill_digits(weights.grids, columns, size, scratch.digits)
    for table in range(len(row_cells)):
        cells = row_cells[table, :size]
        index = weights.indexes[weights.index_bounds[table] : weights.index_bounds[table + 1]]
        if len(index):
            atoms = plan.atoms[plan.atom_bounds[table] : plan.atom_bounds[table + 1]]
            fill_keys(columns, atoms, keys)
            look_up(index, keys, cells)
        else:
            look_up_in_grid(weights.grids, plan, table, scratch.digits, cells)
        # Let its rows arrive while the next table is searched. One may lie across two cache lines.
        last_cell = weights.row_widths[table] - 1
        for i in range(min(size, BLOCK)):
            if weights.cell_size:
                prefetch(weights.vector, cells[i] * weights.cell_size)
                prefetch(weights.vector, (cells[i] + last_cell) * weights.cell_size)
            else:
                prefetch(weights.sparse.bounds, cells[i])
    if not weights.cell_size:  # Only now is it known where sparse rows lie.
        for table in range(len(row_cells)):
            for i in range(min(size, BLOCK)):
                start = peek(weights.sparse.bounds, row_cells[table, i])
                prefetch(weights.vector, start)
                prefetch(weights.sparse.pairs, start)


@kernel
def _find_rows(
    weights: IndexedWeights, columns: U32x2, scratch: RowScratch, row_cells: U32x2
) -> None:
    find_rows(weights, columns, columns.shape[1], scratch, row_cells)


def row_cells_of(weights: IndexedWeights, columns: U32x2) -> U32x2:
    row_cells = np.empty((len(weights.index_bounds) - 1, columns.shape[1]), np.uint32)
    _find_rows(weights, columns, row_scratch(weights, columns.shape[1]), row_cells)
    return row_cells


def scores_of(weights: IndexedWeights, columns: U32x2, tags: int) -> F32x2:
    """(padded position, tag)"""
    lookup = Lookup(weights.plan.strips, row_cells_of(weights, columns), weights.sparse)
    return score_all(weights.vector, lookup, weights.plan.radius, tags)
