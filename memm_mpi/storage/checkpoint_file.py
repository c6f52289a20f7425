"""The checkpoint. Its vectors are in the model's order of weights, whatever the ranks were."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from memm_mpi.arrays import F32
from memm_mpi.settings import File
from memm_mpi.storage import hdf5

_KIND = "checkpoint"


def write_checkpoint(
    path: File, header: dict[str, Any], vectors: Iterable[tuple[str, F32]]
) -> None:
    with hdf5.writing(path, _KIND, header) as file:
        for name, vector in vectors:
            hdf5.write(file, f"vectors/{name}", vector)


def read_header(path: File) -> dict[str, Any]:
    with hdf5.reading(path, _KIND) as (_, header):
        return header


def read_vector(path: File, name: str, size: int) -> F32:
    with hdf5.reading(path, _KIND) as (file, _):
        return hdf5.read(file, f"vectors/{name}", np.float32, size)
