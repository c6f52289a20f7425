"""What a file must hold to be used. Kernels check no bounds, so loading must.

A fault is a ValueError, which `hdf5.reading` reports as damage to the file.
"""

import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from memm_mpi import limits
from memm_mpi.arrays import Array
from memm_mpi.features.padding import PAD
from memm_mpi.schema import Schema


def require_form(value: Any, form: Any, name: str = "header") -> None:
    """`form` is a type, a predicate, a tuple of choices, or a dict or list of forms.

    A list's one item stands for all its items. Keys that the form does not name are free.
    """
    if isinstance(form, dict) and isinstance(value, dict):
        for key in form:
            if key not in value:
                raise ValueError(f"its {name} is impossible: it lacks {key}")
            require_form(value[key], form[key], f"{name}.{key}")
    elif isinstance(form, list) and isinstance(value, list):
        for item in value:
            require_form(item, form[0], name)
    elif not _fits(value, form):
        raise ValueError(f"its {name} is impossible")


def _fits(value: Any, form: Any) -> bool:
    if isinstance(form, tuple):
        return value in form
    if isinstance(form, dict | list):
        return False
    return form(value) if _is_predicate(form) else isinstance(value, form)


def _is_predicate(form: Any) -> bool:
    return callable(form) and not isinstance(form, type)


def between(lowest: float, highest: float, kind: Any = int | float) -> Callable[[Any], bool]:
    return lambda value: isinstance(value, kind) and lowest <= value <= highest


FINITE = between(-sys.float_info.max, sys.float_info.max)
COUNT = between(0, math.inf, int)
_FILES = [{"name": str, "form": str, "sha256": str}]
CORPUS = {"files": _FILES, "dev_files": _FILES, "sentences": COUNT, "tokens": COUNT}


def bounded(weights: Array, name: str) -> Array:
    """Sums of such weights are finite, so no score can rival the minus infinity that forbids."""
    if weights.size and not -limits.WEIGHT <= weights.min() <= weights.max() <= limits.WEIGHT:
        raise ValueError(f"some numbers in {name} are not finite, or pass {limits.WEIGHT:,}")
    return weights


def known_symbols(values: Array, schema: Schema, name: str) -> Array:
    is_padding = (values == PAD) & (not schema.columns.has_bags)
    if ((values >= schema.columns.symbol_count) & ~is_padding).any():
        raise ValueError(f"{name} names a symbol that does not exist")
    return values


def not_negative(counts: Array, name: str) -> Array:
    if np.any(counts < 0):
        raise ValueError(f"{name} has a negative count")
    return counts
