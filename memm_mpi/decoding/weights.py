"""A model's weights, indexed so that compiled code can find a value's row."""

from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import F32, I64, U64, F32x2, U32x2, U64x2, aligned_zeros, bounds_of
from memm_mpi.features.cells import Layout, SparseCells
from memm_mpi.features.hashing import fill_keys, insert, look_up
from memm_mpi.features.scoring import BLOCK, Lookup, score_all
from memm_mpi.features.templates import Plan
from memm_mpi.kernels import inline, kernel
from memm_mpi.kernels.vector import prefetch
from memm_mpi.model import Model

_SLOTS_PER_ROW = 3
_FITS_IN_CACHE = 1 << 15


class IndexedWeights(NamedTuple):
    plan: Plan
    indexes: U64x2  # One hash table after another, each from a value's key to its row's first cell.
    index_bounds: I64
    sparse: SparseCells
    vector: F32
    cell_size: int  # 0 if cells are sparse.

    @property
    def is_sparse(self) -> bool:
        return not self.cell_size


def index_weights(model: Model) -> tuple[IndexedWeights, Layout]:
    schema, rows = model.schema, [table.rows() for table in model.tables]
    layout = Layout(
        rows, [len(table.templates) for table in schema.templates.tables], len(schema.tags)
    )
    vector = aligned_zeros(layout.size)
    np.concatenate([table.weights for table in model.tables], out=vector[layout.spans[0].start :])
    # Small tables get room to spare, since each collision is a mispredicted branch.
    bounds = bounds_of(np.array([_SLOTS_PER_ROW * len(each) + 4096 for each in rows]))
    index = np.zeros((bounds[-1], 2), np.uint64)
    for table, each in enumerate(rows):
        cells = layout.row_cells(table)[:-1].astype(np.uint32)
        insert(index[bounds[table] : bounds[table + 1]], each["key"].copy(), cells)
    cell_size = 0 if layout.is_sparse else len(schema.tags)
    return IndexedWeights(schema.plan, index, bounds, layout.sparse, vector, cell_size), layout


@inline
def find_rows(weights: IndexedWeights, columns: U32x2, keys: U64, row_cells: U32x2) -> None:
    """Fill `row_cells` for as many padded positions as there are `keys`, which are scratch."""
    plan = weights.plan
    for table in range(len(row_cells)):
        fill_keys(columns, plan.atoms[plan.atom_bounds[table] : plan.atom_bounds[table + 1]], keys)
        index = weights.indexes[weights.index_bounds[table] : weights.index_bounds[table + 1]]
        look_up(index, keys, row_cells[table])
        if len(index) > _FITS_IN_CACHE:  # Let its rows arrive while the next table is searched.
            for i in range(min(len(keys), BLOCK)):
                prefetch(weights.vector, row_cells[table, i] * weights.cell_size)


@kernel
def _find_rows(weights: IndexedWeights, columns: U32x2, keys: U64, row_cells: U32x2) -> None:
    find_rows(weights, columns, keys, row_cells)


def row_cells_of(weights: IndexedWeights, columns: U32x2) -> U32x2:
    row_cells = np.empty((len(weights.index_bounds) - 1, columns.shape[1]), np.uint32)
    _find_rows(weights, columns, np.empty(columns.shape[1], np.uint64), row_cells)
    return row_cells


def scores_of(weights: IndexedWeights, columns: U32x2, tags: int) -> F32x2:
    """(padded position, tag)"""
    lookup = Lookup(weights.plan.strips, row_cells_of(weights, columns), weights.sparse)
    return score_all(weights.vector, lookup, weights.plan.radius, tags)
