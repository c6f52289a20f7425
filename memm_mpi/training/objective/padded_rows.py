"""Sparse rows with many weights, padded with zeros to all their (cell, tag) pairs.

Common features have been seen with most tags, and take most of the work. Padded, they are added
a vector at a time. The objective is the same, since the padding's own gradient is never read.
"""

import numpy as np

from memm_mpi.arrays import F32, I64, U32, aligned_zeros, bounds_of, expand_runs
from memm_mpi.features.cells import NULL_CELLS, Layout, SparseCells, check_addressable
from memm_mpi.kernels import kernel
from memm_mpi.threads import Threads

_LANES = 8  # A padded row takes a step for so many pairs, and a sparse one for each weight.
_LEAST_SAVING = 2  # In steps. Most rows are too rare to save more, and they are left short.


class PaddedRows:
    """The cells of a sparse layout in longer vectors, `weights` and `gradient`."""

    def __init__(self, layout: Layout, threads: Threads) -> None:
        widths, sizes, padded_sizes = _measure_rows(layout)
        is_padded, starts = padded_sizes > sizes, bounds_of(padded_sizes)
        check_addressable(starts[-1])
        bounds, pairs = layout.sparse
        cell_sizes = np.diff(bounds)
        cell_sizes[NULL_CELLS:][np.repeat(is_padded, widths)] = layout.tag_count

        places = expand_runs(starts[:-1], sizes)
        first_places = np.repeat(starts[:-1][is_padded], sizes[is_padded])
        in_padded_row = np.repeat(is_padded, sizes)
        places[in_padded_row] = first_places + pairs[in_padded_row]
        self.places = places.astype(np.uint32)  # Where each of the layout's weights lies here.

        padded_pairs = np.zeros(starts[-1], np.uint16)  # Those of a full row are not read.
        padded_pairs[places] = pairs
        self.cells = SparseCells(bounds_of(cell_sizes).astype(np.uint32), padded_pairs)
        self.weights, self.gradient = aligned_zeros(starts[-1]), aligned_zeros(starts[-1])
        self._threads = threads
        self._parts = [slice(*span) for span in threads.ranges(len(places))]

    def pad(self, weights: F32) -> F32:
        self._threads.map(
            lambda part: _put(weights[part], self.places[part], self.weights), self._parts
        )
        return self.weights

    def move_gradient_to(self, gradient: F32) -> None:
        self._threads.map(
            lambda part: _take(self.gradient, self.places[part], gradient[part]), self._parts
        )


def padded_size(layout: Layout) -> int:
    return int(_measure_rows(layout)[2].sum())


def _measure_rows(layout: Layout) -> tuple[I64, I64, I64]:
    """Each row's number of cells, and of weights before and after padding."""
    widths = np.repeat(layout.widths, [len(rows) for rows in layout.batches])
    sizes = np.diff(layout.offsets(NULL_CELLS + bounds_of(widths)))
    full_sizes = widths * layout.tag_count
    return widths, sizes, np.where(sizes - full_sizes / _LANES >= _LEAST_SAVING, full_sizes, sizes)


@kernel
def _put(source: F32, places: U32, target: F32) -> None:
    for i in range(len(places)):
        target[places[i]] = source[i]


@kernel
def _take(source: F32, places: U32, target: F32) -> None:
    """Add `source[places]` to `target`, and clear it."""
    for i in range(len(places)):
        target[i] += source[places[i]]
        source[places[i]] = 0
