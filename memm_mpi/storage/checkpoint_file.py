"""The checkpoint. Its vectors are in the model's order of weights, whatever the ranks were."""

import sys
from collections.abc import Callable, Iterable
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np

from memm_mpi.arrays import F32
from memm_mpi.settings import File
from memm_mpi.signals import signals_held
from memm_mpi.storage import checks, hdf5

Pieces = Iterable[tuple[str, F32]]  # Vector after vector, each piece with its vector's name.

_KIND = "checkpoint"
_VERSION = 2  # Version 1 knows nothing of the identity's `folds`, or of `kept_iteration`.
_HISTORY_SIZE = 5
# The optimiser keeps only the high halves of these, and so does the file, from version 2 on.
_PAIRS = {f"{kind}{slot}" for kind in "sy" for slot in range(_HISTORY_SIZE)}


def _row(form: Any) -> Callable[[Any], bool]:
    return lambda row: isinstance(row, list) and len(row) == _HISTORY_SIZE and all(map(form, row))


_VECTOR = _row(checks.FINITE)
_HISTORY = ("objective", "gradient_norm", "seconds", "dev_score")
_HEADER = {
    "identity": {"templates": [str], "corpus": [str]},
    "history": {name: [checks.FINITE] for name in _HISTORY},
    "kept_iteration": checks.COUNT,
    "optimiser": {
        "value": checks.FINITE,
        "gradient_norm": checks.FINITE,
        "power": checks.between(0, 1),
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


@signals_held()
def write_checkpoint(path: File, header: dict[str, Any], size: int, pieces: Pieces) -> None:
    """`size` is the length of each vector."""
    with hdf5.writing(path, _KIND, header, _VERSION) as file:
        for name, of_vector in groupby(pieces, itemgetter(0)):
            is_halved = name in _PAIRS
            dtype = np.uint16 if is_halved else np.float32
            vector = hdf5.Appender(file, f"vectors/{name}", (size,), dtype)
            for _, piece in of_vector:
                vector.append(piece.view(np.uint32) >> 16 if is_halved else piece)


def require_checkpoint(path: File) -> None:
    with hdf5.reading(path, _KIND):
        pass


def read_header(path: File) -> dict[str, Any]:
    with hdf5.reading(path, _KIND) as (file, header):
        history = header["history"]
        iterations, scores = len(history["objective"]), history["dev_score"]
        if file.attrs["format_version"] == 1:  # It kept the last iteration with the best score.
            header["kept_iteration"] = iterations - int(np.argmax(scores[::-1] or [0]))
            header["optimiser"]["power"] = 1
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
            is_halved = name in _PAIRS and file.attrs["format_version"] > 1
            dtype = np.uint16 if is_halved else np.float32
            vector, start = hdf5.dataset(file, f"vectors/{name}", dtype, [size]), 0
            for _, piece in of_vector:
                stored = vector[start : start + len(piece)]
                numbers = (stored.astype(np.uint32) << 16).view(np.float32) if is_halved else stored
                piece[:] = checks.bounded(numbers, name)
                start += len(piece)
