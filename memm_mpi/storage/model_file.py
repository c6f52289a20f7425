"""The model file."""

import sys
from numbers import Real
from typing import Any

import h5py
import numpy as np

from memm_mpi.arrays import Array
from memm_mpi.corpus.schemes import fits_every_length
from memm_mpi.features.padding import PAD
from memm_mpi.features.schema import Schema
from memm_mpi.model import Model, TableWeights, Transitions
from memm_mpi.settings import MODEL_TYPES, File
from memm_mpi.storage import hdf5
from memm_mpi.storage.schema_group import read_schema, write_schema

_KIND = "model"
# What `inspect` and fine-tuning rely on. A list's one item stands for all its items.
_HEADER = {
    "corpus": {
        "files": [{"name": str, "form": str, "sha256": str}],
        "sentences": int,
        "tokens": int,
    },
    "settings": {"pairs": str, "model_type": str},
    "history": {"objective": [Real], "dev_score": [Real]},
    "seconds": {"objective": [Real]},
    "kept_iteration": int,
}


def write_model(model: Model, path: File) -> None:
    schema = model.schema
    header = {"model_type": model.model_type, "temperature": model.temperature} | model.training
    with hdf5.writing(path, _KIND, header) as file:
        write_schema(file, schema)
        for name, array in model.transitions._asdict().items():
            hdf5.write(file, f"transitions/{name}", array)
        for number, table in enumerate(schema.templates.tables):
            group, (values, observed, weights) = f"tables/{number}", model.tables[number]
            hdf5.write(file, f"{group}/values", values)
            if observed.shape[1]:
                hdf5.write(file, f"{group}/observed", observed)
            else:
                weights = weights.reshape(len(values), len(table.templates), len(schema.tags))
            hdf5.write(file, f"{group}/weights", weights)
            file[group].attrs["templates"] = np.array([each.name for each in table.templates], "S")


def read_model(path: File) -> Model:
    with hdf5.reading(path, _KIND) as (file, header):
        schema = read_schema(file)
        size = len(schema.tags) + 1
        transitions = Transitions(
            _finite(hdf5.read(file, "transitions/scores", np.float32, size, size - 1)),
            hdf5.read(file, "transitions/counts", np.int64, size, size),
            hdf5.read(file, "transitions/legal", np.bool_, size, size),
        )
        model_type, temperature = header.pop("model_type"), float(header.pop("temperature"))
        if model_type not in MODEL_TYPES or not temperature > 0 or not _fits(header, _HEADER):
            raise ValueError("its header is impossible")
        if not fits_every_length(transitions.legal):
            raise ValueError("its transitions leave some sentences no legal tags")
        sparse = header["settings"]["pairs"] == "observed"
        numbers = range(len(schema.templates.tables))
        tables = [_read_table(file, schema, number, sparse) for number in numbers]
        return Model(schema, model_type, tables, transitions, temperature, header)


def _fits(value: Any, form: Any) -> bool:
    if isinstance(form, dict):
        return isinstance(value, dict) and all(_fits(value.get(key), form[key]) for key in form)
    if isinstance(form, list):
        return isinstance(value, list) and all(_fits(item, form[0]) for item in value)
    return isinstance(value, form)


def _read_table(file: h5py.File, schema: Schema, number: int, sparse: bool) -> TableWeights:
    """Kernels check no bounds, so every size is checked here."""
    group, table = f"tables/{number}", schema.templates.tables[number]
    cells, tags = len(table.templates), len(schema.tags)
    values = hdf5.read(file, f"{group}/values", np.uint32, None, len(table.shape))
    symbols = len(schema.symbols) if schema.task == "tag" else sys.maxunicode + 1
    if ((values >= symbols) & (values != PAD)).any():
        raise ValueError(f"{group}/values names a symbol that does not exist")
    if sparse:
        row_bytes = -(-cells * tags // 8)
        observed = hdf5.read(file, f"{group}/observed", np.uint8, len(values), row_bytes)
        if (observed[:, -1] % (1 << -(cells * tags) % 8)).any():
            raise ValueError(f"{group}/observed names a tag that does not exist")
        shape = [int(np.bitwise_count(observed).sum())]
    else:
        observed, shape = np.zeros((len(values), 0), np.uint8), [len(values), cells, tags]
    weights = _finite(hdf5.read(file, f"{group}/weights", np.float32, *shape))
    return TableWeights(values, observed, weights.reshape(-1))


def _finite(weights: Array) -> Array:
    if not np.isfinite(weights).all():
        raise ValueError("some weights are not finite")
    return weights
