"""The model file."""

from numbers import Real
from typing import Any

import h5py
import numpy as np

from memm_mpi.contents import ModelContents, TableWeights, Transitions
from memm_mpi.corpus.schemes import fits_every_length, legal_transitions
from memm_mpi.errors import MemmError
from memm_mpi.features.templates import Table
from memm_mpi.registry import MODEL_TYPES
from memm_mpi.schema import Schema
from memm_mpi.settings import File
from memm_mpi.storage import checks, hdf5
from memm_mpi.storage.schema_group import read_schema, write_schema
from memm_mpi.storage.version1 import table_order

_KIND = "model"
# What decoding and `inspect` rely on.
_HEADER = {
    "model_type": MODEL_TYPES,
    "temperature": checks.between(1e-6, 1e7),
    "corpus": checks.CORPUS,
    "settings": dict,
    "history": {"objective": [Real], "dev_score": [checks.FINITE]},
    "seconds": {"objective": [checks.FINITE]},
    "kept_iteration": checks.COUNT,
}


def write_model(model: ModelContents, path: File) -> None:
    schema = model.schema
    header = {"model_type": model.model_type, "temperature": model.temperature} | model.training
    try:
        for weights in (model.transitions.scores, *(table.weights for table in model.tables)):
            checks.bounded(weights, "the model")
    except ValueError as error:
        raise MemmError(f"cannot write {path}: {error}") from None
    with hdf5.writing(path, _KIND, header, schema.format_version) as file:
        write_schema(file, schema)
        for name, array in model.transitions._asdict().items():
            hdf5.write(file, f"transitions/{name}", array)
        for number, index in enumerate(table_order(schema.templates)):
            group, table = f"tables/{number}", schema.templates.tables[index]
            values, observed, weights = model.tables[index]
            hdf5.write(file, f"{group}/values", values)
            if model.tables[index].is_sparse:
                hdf5.write(file, f"{group}/observed", observed)
            else:
                weights = weights.reshape(len(values), len(table.templates), len(schema.tags))
            hdf5.write(file, f"{group}/weights", weights)
            file[group].attrs["templates"] = np.array([each.name for each in table.templates], "S")


def read_model(path: File) -> ModelContents:
    with hdf5.reading(path, _KIND) as (file, header):
        _check_header(header)
        schema = read_schema(file)
        transitions = _read_transitions(file, schema)
        model_type, temperature = header.pop("model_type"), float(header.pop("temperature"))
        order, is_sparse = table_order(schema.templates), hdf5.has(file, "tables/0/observed")
        tables = [
            _read_table(file, f"tables/{order.index(index)}", schema, table, is_sparse)
            for index, table in enumerate(schema.templates.tables)
        ]
        return ModelContents(schema, model_type, tables, transitions, temperature, header)


def _check_header(header: dict[str, Any]) -> None:
    checks.require_form(header, _HEADER)
    history, seconds = header["history"], header["seconds"]
    checks.require_form(list(seconds.values()), [[checks.FINITE]], "header.seconds")
    iterations, scores = len(history["objective"]), len(history["dev_score"])
    kept_is_scored = scores == iterations and header["kept_iteration"] <= iterations
    if (scores and not kept_is_scored) or len(set(map(len, seconds.values()))) > 1:
        raise ValueError("its header is impossible: lists that go together differ in length")


def _read_transitions(file: h5py.File, schema: Schema) -> Transitions:
    size = len(schema.tags) + 1
    scores = hdf5.read(file, "transitions/scores", np.float32, size, size - 1)
    counts = hdf5.read(file, "transitions/counts", np.int64, size, size)
    legal = hdf5.read(file, "transitions/legal", np.bool_, size, size)
    if not fits_every_length(legal):
        raise ValueError("its transitions leave some sentences no legal tags")
    if schema.task.labels and (legal != legal_transitions(schema.tags, counts)).any():
        raise ValueError("its legal transitions are not those between words")
    checks.bounded(scores, "transitions/scores")
    return Transitions(scores, checks.not_negative(counts, "transitions/counts"), legal)


def _read_table(
    file: h5py.File, group: str, schema: Schema, table: Table, is_sparse: bool
) -> TableWeights:
    cells, tags = len(table.templates), len(schema.tags)
    values = hdf5.read(file, f"{group}/values", np.uint32, None, len(table.shape))
    checks.known_symbols(values, schema, f"{group}/values")
    if is_sparse:
        row_bytes = -(-cells * tags // 8)
        observed = hdf5.read(file, f"{group}/observed", np.uint8, len(values), row_bytes)
        if (observed[:, -1] % (1 << -(cells * tags) % 8)).any():
            raise ValueError(f"{group}/observed names a tag that does not exist")
        shape = [int(np.bitwise_count(observed).sum())]
    else:
        observed, shape = np.zeros((len(values), 0), np.uint8), [len(values), cells, tags]
    weights = hdf5.read(file, f"{group}/weights", np.float32, *shape).reshape(-1)
    return TableWeights(values, observed, checks.bounded(weights, f"{group}/weights"))
