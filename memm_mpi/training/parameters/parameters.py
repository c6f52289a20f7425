"""The weights and the gradient that one rank holds."""

import numpy as np

from memm_mpi.arrays import I64, U32, Array, F32x2, F64x2, aligned_zeros, expand_runs
from memm_mpi.features.examples import ExamplePiece, Examples
from memm_mpi.kernels import kernel
from memm_mpi.spool import Spool
from memm_mpi.threads import Threads
from memm_mpi.training.clock import Clock
from memm_mpi.training.parameters.local_features import LocalFeatures
from memm_mpi.training.parameters.partition import Partition


class Parameters:
    """`weights` and `gradient` cover owned and ghost rows. The optimiser steps `x`.

    The owned weights are `x`, plus those of the model being fine-tuned if there is one.
    """

    def __init__(
        self, local: LocalFeatures, partition: Partition, free_transitions: Array, clock: Clock
    ) -> None:
        """Only the `free_transitions` get a gradient, and so the others stay as they start."""
        self.partition, self._clock, self._free_transitions = partition, clock, free_transitions
        layout, owned = partition.layout, partition.owned
        self.weights, self.gradient = aligned_zeros(layout.size), aligned_zeros(layout.size)
        self.owned_gradient = self.gradient[owned]
        self._base = local.initial_weights(partition.owned_rows)
        self.x = self.weights[owned] if self._base is None else np.zeros_like(self._base)

        self._transitions = np.zeros((0, layout.tag_count), np.int64)
        if local.has_transitions:
            cells = partition.cells_of(len(local.rows) - 1, local.rows[-1]["key"])
            starts = layout.offsets(cells.astype(np.int64))
            self._transitions = starts[:, None] + np.arange(layout.tag_count)

    def update_ghosts(self) -> None:
        """Make `weights` agree with every rank's `x`."""
        if self._base is not None:
            np.add(self._base, self.x, out=self.weights[self.partition.owned])
        with self._clock.phase("waiting"):
            self.partition.comm.barrier()
        with self._clock.phase("communication"):
            self.partition.update_ghosts(self.weights)

    def clear_ghost_gradient(self) -> None:
        self.gradient[: self.partition.owned.start] = 0
        self.gradient[self.partition.owned.stop :] = 0

    def sum_gradient(self) -> None:
        with self._clock.phase("communication"):
            self.partition.sum_gradient(self.gradient)

    def transitions(self) -> F32x2:
        """The learned weights by (previous, next) tag. Empty if none are learned."""
        return self.weights[self._transitions]

    def add_transition_gradient(self, gradient: F64x2) -> None:
        if len(self._transitions):
            self.gradient[self._transitions] += gradient * self._free_transitions

    def weights_seen(self, examples: Examples, times: int) -> tuple[I64, I64]:
        """Where the weights lie whose rows occur at least so many times here, and how often."""
        found, counts, partition = [], [], self.partition
        for table, rows in enumerate(examples.rows):
            rows = rows[rows["count"] >= times]
            cells = partition.cells_of(table, rows["key"].copy()).astype(np.int64)
            starts = partition.layout.offsets(cells)
            sizes = partition.layout.offsets(cells + partition.widths[table]) - starts
            sizes[cells == 0] = 0
            found.append(expand_runs(starts, sizes))
            counts.append(np.repeat(rows["count"], sizes))
        return np.concatenate(found), np.concatenate(counts)

    def place(self, examples: Examples, threads: Threads) -> Spool[ExamplePiece]:
        """The examples are used up: their row numbers turn into cells where they lie."""

        def cells_by_number(table: int) -> U32:
            cells = self.partition.cells_of(table, examples.rows[table]["key"])
            return np.append(np.uint32(0), cells)

        def place_piece(number: int) -> None:
            piece = examples.pieces[number]
            for row_numbers, cells in zip(piece.row_numbers, by_table, strict=True):
                _translate(row_numbers, cells)
            examples.pieces[number] = piece

        by_table = threads.map(cells_by_number, range(len(examples.rows)))
        threads.map(place_piece, range(len(examples.pieces)))
        examples.rows.clear()
        return examples.pieces


@kernel
def _translate(numbers: U32, meanings: U32) -> None:
    for i in range(len(numbers)):
        numbers[i] = meanings[numbers[i]]
