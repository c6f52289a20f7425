"""Refusing, before training, a model that could not be saved, returned or loaded after it."""

import shutil
from collections import Counter
from pathlib import Path

import numpy as np

from memm_mpi import limits
from memm_mpi.errors import InputError, MemmError
from memm_mpi.features.cells import NULL_CELLS
from memm_mpi.features.rows import is_sparse, row_sizes
from memm_mpi.parallel.resources import require_memory
from memm_mpi.schema import Schema
from memm_mpi.settings import File
from memm_mpi.training.optimise.lbfgs_kernels import HISTORY_SIZE
from memm_mpi.training.parameters.partition import Partition
from memm_mpi.training.warm_start import WarmStart


def require_room_for_model(
    schema: Schema,
    partition: Partition,
    warm_start: WarmStart | None,
    path: File | None,
    checkpoint: File | None,
    has_dev: bool,
) -> None:
    """With no `path`, every rank is to hold the model. What `--l1` will prune is not known yet."""
    comm = partition.comm
    model_bytes = _loadable_size(schema, partition, warm_start)
    if path is None:
        advice = "Raise --min-count, or use `memm-mpi train`, which never holds the whole model."
        require_memory(comm, model_bytes, "the model that train() returns", advice)
    (trained,) = comm.allreduce(np.array([partition.owned.stop - partition.owned.start], float))
    checkpoint_bytes = 4 * int(trained) * (2 + HISTORY_SIZE + has_dev)

    def require_disk() -> None:
        files = [(path, model_bytes)] if path else []
        if checkpoint:  # One stays until the next is whole.
            present = Path(checkpoint).stat().st_size if Path(checkpoint).exists() else 0
            files.append((checkpoint, checkpoint_bytes + max(0, checkpoint_bytes - present)))
        _require_disk(files)

    comm.from_root(require_disk)


def _loadable_size(schema: Schema, partition: Partition, warm_start: WarmStart | None) -> int:
    """The bytes of the model's tables. Whoever loads it must address them all in one process."""
    sizes = np.zeros(3)
    for table in range(len(schema.templates.tables)):
        owned, width = partition.owned_rows[table], partition.widths[table]
        old = warm_start.untouched(table, owned) if warm_start else None
        for rows in (owned, old.rows()) if old else (owned,):
            weights = row_sizes(rows, width * len(schema.tags)).sum()
            size = 4 * weights + rows["value"].nbytes + rows["observed"].nbytes
            sizes += len(rows) * width, weights * is_sparse(rows), size
    cells, sparse_weights, size = map(int, partition.comm.allreduce(sizes))
    if (count := max(NULL_CELLS + cells, sparse_weights)) > limits.CELLS_ON_A_RANK:
        raise InputError(
            f"the model would have {count:,} cells, and none with over"
            f" {limits.CELLS_ON_A_RANK:,} can be loaded: raise --min-count"
        )
    return size


def _require_disk(files: list[tuple[File, int]]) -> None:
    by_device: Counter[int] = Counter()
    for path, size in files:
        folder = Path(path).resolve().parent
        try:
            device, disk = folder.stat().st_dev, shutil.disk_usage(folder)
        except OSError:
            continue
        by_device[device] += size
        if disk.total and by_device[device] > disk.free:  # Some file systems report no sizes.
            raise MemmError(
                f"not enough disk space for {path}: the run needs about"
                f" {by_device[device] / 1e6:,.0f} MB in {folder}, where {disk.free / 1e6:,.0f} MB"
                " is free. Write to another disk, or raise --min-count."
            )
