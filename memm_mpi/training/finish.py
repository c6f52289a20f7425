"""From the ranks' weights to one model, in a file or in memory."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby
from operator import itemgetter

import numpy as np

from memm_mpi.arrays import F32
from memm_mpi.contents import TablePieces, TableSize, TableWeights
from memm_mpi.features.rows import Rows, is_sparse, join_rows, observed_pairs
from memm_mpi.model import Model
from memm_mpi.settings import File
from memm_mpi.storage.model_file import write_model_in_pieces
from memm_mpi.storage.version1 import table_order
from memm_mpi.training.parameters.gather import TableGatherer, through_root
from memm_mpi.training.parameters.partition import Partition
from memm_mpi.training.warm_start import WarmStart


class SpreadModel:
    """A trained model whose tables are still on the ranks that own their rows."""

    def __init__(
        self,
        outline: Model,
        partition: Partition,
        weights: F32,
        warm_start: WarmStart | None,
        prune: bool,
    ) -> None:
        """`outline` has all but the tables."""
        self.outline, self._comm = outline, partition.comm
        self._tables = []
        for table in range(len(outline.schema.templates.tables)):
            rows, owned = partition.owned_rows[table], weights[partition.layout.spans[table]]
            if warm_start and (old := warm_start.untouched(table, rows)):
                rows, owned = join_rows([rows, old.rows()]), np.concatenate([owned, old.weights])
            if prune and len(rows):
                rows, owned = _without_zeros(rows, owned)
            full_size = partition.widths[table] * partition.layout.tag_count
            self._tables.append((TableGatherer(self._comm, rows, full_size), rows, owned))
        self._sizes = [TableSize(table.row_count, table.size) for table, _, _ in self._tables]

    def save(self, path: File) -> None:
        """Rank 0 writes it."""
        tables = TablePieces(self._sizes, self._pieces())
        through_root(
            self._comm, tables.pieces, lambda: write_model_in_pieces(self.outline, tables, path)
        )

    def assemble(self) -> Model | None:
        """The model on rank 0, and None elsewhere."""
        pieces = self._pieces()

        def join() -> Model:
            tables = {
                table: _joined(self._sizes[table], (piece for _, piece in of_table))
                for table, of_table in groupby(pieces, itemgetter(0))
            }
            return replace(self.outline, tables=[tables[table] for table in sorted(tables)])

        return through_root(self._comm, pieces, join)

    def _pieces(self) -> Iterator[tuple[int, TableWeights]]:
        for table in table_order(self.outline.schema.templates):
            gatherer, rows, weights = self._tables[table]
            fields = gatherer.gather_field(rows["value"]), gatherer.gather_field(rows["observed"])
            for piece in zip(*fields, gatherer.gather(weights), strict=True):
                yield table, TableWeights(*piece)


def _joined(size: TableSize, pieces: Iterator[TableWeights]) -> TableWeights:
    """Filled in place, for to concatenate would hold the weights twice."""
    weights, start, values, observed = np.empty(size.weights, np.float32), 0, [], []
    for piece in pieces:
        weights[start : start + len(piece.weights)] = piece.weights
        start += len(piece.weights)
        values.append(piece.values)
        observed.append(piece.observed)
    return TableWeights(np.concatenate(values), np.concatenate(observed), weights)


def _without_zeros(rows: Rows, weights: F32) -> tuple[Rows, F32]:
    if not is_sparse(rows):
        full = weights.reshape(len(rows), -1)
        kept = full.any(axis=1)
        return rows[kept], full[kept].reshape(-1)
    row, pair = (index[weights == 0] for index in observed_pairs(rows))
    rows = rows.copy()
    np.bitwise_xor.at(rows["observed"], (row, pair // 8), (128 >> pair % 8).astype(np.uint8))
    return rows[rows["observed"].any(axis=1)], weights[weights != 0]
