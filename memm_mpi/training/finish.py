"""From the ranks' weights to the tables of one model."""

import numpy as np

from memm_mpi.arrays import F32
from memm_mpi.contents import TableWeights
from memm_mpi.features.rows import Rows, observed_pairs
from memm_mpi.schema import Schema
from memm_mpi.training.initial_model import InitialModel
from memm_mpi.training.parameters.gather import Gatherer
from memm_mpi.training.parameters.partition import Partition
from memm_mpi.training.warm_start import WarmStart


def assemble_tables(
    schema: Schema, partition: Partition, weights: F32, init: InitialModel | None, prune: bool
) -> list[TableWeights]:
    """On rank 0; elsewhere the list is empty."""
    gatherer = Gatherer(partition, schema.templates)
    whole = gatherer.gather(weights[partition.owned])
    tables = []
    for number in range(len(schema.templates.tables)):
        old = init and WarmStart(init, schema).untouched(number, partition.owned_rows[number])
        untouched = partition.comm.gather(old) if old else []
        if not partition.comm.is_root:
            continue
        rows, table_weights = gatherer.rows[number], whole[gatherer.spans[number]]
        table = TableWeights(rows["value"].copy(), rows["observed"].copy(), table_weights)
        if untouched:
            table = TableWeights(*map(np.concatenate, zip(table, *untouched, strict=True)))
        tables.append(_without_zeros(table) if prune and len(table.values) else table)
    return tables


def _without_zeros(table: TableWeights) -> TableWeights:
    rows: Rows = table.rows()
    if not table.is_sparse:
        full = table.weights.reshape(len(rows), -1)
        kept = full.any(axis=1)
        return TableWeights(table.values[kept], table.observed[kept], full[kept].reshape(-1))
    row, pair = (index[table.weights == 0] for index in observed_pairs(rows))
    observed = table.observed.copy()
    np.bitwise_xor.at(observed, (row, pair // 8), (128 >> pair % 8).astype(np.uint8))
    kept = observed.any(axis=1)
    return TableWeights(table.values[kept], observed[kept], table.weights[table.weights != 0])
