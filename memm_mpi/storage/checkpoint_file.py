"""The checkpoint. Its vectors are in the model's order of weights, whatever the ranks were."""

import sys
from collections.abc import Callable, Iterable
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np

from memm_mpi.arrays import F32
from memm_mpi.settings import File
from memm_mpi.storage import checks, hdf5

Pieces = Iterable[tuple[str, F32]]  # Vector after vector, each piece with its vector's name.

_KIND = "checkpoint"
_VERSION = 2  # Version 1 knows nothing of the identity's `folds`, or of `kept_iteration`.
_HISTORY_SIZE = 5


def _row(form: Any) -> Callable[[Any], bool]:
    return lambda row: isinstance(row, list) and len(row) == _HISTORY_SIZE and all(map(form, row))


_VECTOR = _row(checks.FINITE)
_HISTORY = ("objective", "gradient_norm", "seconds", "dev_score")
_HEADER = {
    "identity": dict,
    "history": {name: [checks.FINITE] for name in _HISTORY},
    "kept_iteration": checks.COUNT,
    "optimiser": {
        "value": checks.FINITE,
        "gradient_norm": checks.FINITE,
        "products": {
            "slots": [checks.between(0, _HISTORY_SIZE - 1, int)],
            "sy": _row(_VECTOR),
            "yy": _row(_VECTOR),
            "sg": _VECTOR,
            "yg": _VECTOR,
            "gg": checks.between(0, sys.float_info.max),
        },
    },
}


def write_checkpoint(path: File, header: dict[str, Any], size: int, pieces: Pieces) -> None:
    """`size` is the length of each vector."""
    with hdf5.writing(path, _KIND, header, _VERSION) as file:
        for name, of_vector in groupby(pieces, itemgetter(0)):
            vector = hdf5.Appender(file, f"vectors/{name}", (size,), np.float32)
            for _, piece in of_vector:
                vector.append(piece)


def require_checkpoint(path: File) -> None:
    with hdf5.reading(path, _KIND):
        pass


def read_header(path: File) -> dict[str, Any]:
    with hdf5.reading(path, _KIND) as (file, header):
        history = header["history"]
        iterations, scores = len(history["objective"]), history["dev_score"]
        if file.attrs["format_version"] == 1:  # It kept the last iteration with the best score.
            header["kept_iteration"] = iterations - int(np.argmax(scores[::-1] or [0]))
        checks.require_form(header, _HEADER)
        slots = header["optimiser"]["products"]["slots"]
        is_scored = len(scores) == iterations * ("best_x" in file["vectors"])
        if not is_scored or header["kept_iteration"] > iterations or len(set(slots)) < len(slots):
            raise ValueError("its header is impossible")
        return header


def read_vectors(path: File, size: int, pieces: Pieces) -> None:
    """Fill each piece before the next is asked for."""
    with hdf5.reading(path, _KIND) as (file, _):
        for name, of_vector in groupby(pieces, itemgetter(0)):
            vector, start = hdf5.dataset(file, f"vectors/{name}", np.float32, [size]), 0
            for _, piece in of_vector:
                piece[:] = checks.bounded(vector[start : start + len(piece)], name)
                start += len(piece)
