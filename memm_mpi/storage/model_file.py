"""The model file."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from numbers import Real
from typing import Any

import h5py
import numpy as np

from memm_mpi.arrays import Array
from memm_mpi.contents import ModelContents, TablePieces, TableSize, TableWeights, Transitions
from memm_mpi.corpus.schemes import fits_every_length, legal_transitions
from memm_mpi.errors import MemmError
from memm_mpi.registry import MODEL_TYPES
from memm_mpi.schema import Schema
from memm_mpi.settings import File
from memm_mpi.signals import signals_held
from memm_mpi.storage import checks, hdf5
from memm_mpi.storage.schema_group import read_schema, write_schema
from memm_mpi.storage.version1 import table_order

_Pieces = Iterator[tuple[int, TableWeights]]

_KIND = "model"
_TAGGER = "tagger"  # A group that is laid out as a whole model's file is.
_NUMBERS_AT_ONCE, _NO_LIMIT = 1 << 18, 1 << 62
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
_ADAPTATION = {
    "sources": [str],
    "digest": str,
    "characters": checks.COUNT,
    "new_words": checks.COUNT,
}


def write_model(model: ModelContents, path: File) -> None:
    write_model_in_pieces(model, in_pieces(model), path)


@signals_held()
def write_model_in_pieces(model: ModelContents, tables: TablePieces, path: File) -> None:
    """`tables` stands in for the model's own."""
    with hdf5.writing(path, _KIND, _header(model), model.format_version) as file:
        _write_part(file, model, tables, path)
        if tagger := model.tagger:
            hdf5.write_header(group := file.create_group(_TAGGER), _header(tagger))
            _write_part(group, tagger, in_pieces(tagger), path)


def in_pieces(model: ModelContents) -> TablePieces:
    sizes = [TableSize(len(table.values), len(table.weights)) for table in model.tables]
    pieces = ((index, model.tables[index]) for index in table_order(model.schema.templates))
    return TablePieces(sizes, pieces)


def _header(model: ModelContents) -> dict[str, Any]:
    return {"model_type": model.model_type, "temperature": model.temperature} | model.training


def _write_part(file: h5py.Group, model: ModelContents, tables: TablePieces, path: File) -> None:
    _require_bounded(model.transitions.scores, path)
    write_schema(file, model.schema)
    for name, array in model.transitions._asdict().items():
        hdf5.write(file, f"transitions/{name}", array)
    fields: dict[int, dict[str, hdf5.Appender]] = {}
    for index, piece in tables.pieces:
        _require_bounded(piece.weights, path)
        if index not in fields:
            fields[index] = _create_table(file, model.schema, index, tables.sizes[index], piece)
        for name, field in fields[index].items():
            field.append(getattr(piece, name))


def _require_bounded(weights: Array, path: File) -> None:
    try:
        checks.bounded(weights, "the model")
    except ValueError as error:
        raise MemmError(f"cannot write {path}: {error}") from None


def _create_table(
    file: h5py.Group, schema: Schema, index: int, size: TableSize, like: TableWeights
) -> dict[str, hdf5.Appender]:
    group = f"tables/{table_order(schema.templates).index(index)}"
    names = [template.name for template in schema.templates.tables[index].templates]
    file.create_group(group).attrs["templates"] = np.array(names, "S")
    shapes: dict[str, tuple[int, ...]] = {"values": (size.rows, like.values.shape[1])}
    if like.is_sparse:
        shapes |= {"observed": (size.rows, like.observed.shape[1]), "weights": (size.weights,)}
    else:
        shapes |= {"weights": (size.rows, len(names), len(schema.tags))}
    return {
        name: hdf5.Appender(file, f"{group}/{name}", shape, getattr(like, name).dtype)
        for name, shape in shapes.items()
    }


def read_model(path: File) -> ModelContents:
    with reading_model(path, _NO_LIMIT) as (outline, pieces):
        return _whole(outline, pieces)


@contextmanager
def reading_model(
    path: File, at_once: int = _NUMBERS_AT_ONCE
) -> Iterator[tuple[ModelContents, _Pieces]]:
    """The model without tables, and each table's index with its pieces, in the file's order.

    Its tagger, if it has one, is whole.
    """
    with hdf5.reading(path, _KIND) as (file, header):
        outline, pieces = _read_part(file, header, at_once)
        yield replace(outline, tagger=_read_tagger(file, outline.schema)), pieces


def _whole(outline: ModelContents, pieces: _Pieces) -> ModelContents:
    tables = dict(pieces)
    return replace(outline, tables=[tables[index] for index in sorted(tables)])


def _read_part(
    file: h5py.Group, header: dict[str, Any], at_once: int
) -> tuple[ModelContents, _Pieces]:
    _check_header(header)
    schema = read_schema(file)
    transitions = _read_transitions(file, schema)
    model_type, temperature = header.pop("model_type"), float(header.pop("temperature"))
    pieces = (
        (index, piece)
        for number, index in enumerate(table_order(schema.templates))
        for piece in _read_table(file, f"tables/{number}", schema, index, at_once)
    )
    return ModelContents(schema, model_type, [], transitions, temperature, header), pieces


def _read_tagger(file: h5py.Group, schema: Schema) -> ModelContents | None:
    if file.get(_TAGGER, getlink=True) is None:
        return None
    header = hdf5.read_header(file, f"{_TAGGER}/")  # This refuses a link.
    tagger = _whole(*_read_part(file[_TAGGER], header, _NO_LIMIT))
    shape = schema.task.name, tagger.schema.task.name, tagger.schema.columns.width
    if shape != ("segment", "tag", 1):
        raise ValueError("its tagger cannot tag the words that it cuts")
    return tagger


def _check_header(header: dict[str, Any]) -> None:
    checks.require_form(header, _HEADER)
    checks.require_form(header.get("adaptations", []), [_ADAPTATION], "header.adaptations")
    history, seconds = header["history"], header["seconds"]
    checks.require_form(list(seconds.values()), [[checks.FINITE]], "header.seconds")
    iterations, scores = len(history["objective"]), len(history["dev_score"])
    kept_is_scored = scores == iterations and header["kept_iteration"] <= iterations
    if (scores and not kept_is_scored) or len(set(map(len, seconds.values()))) > 1:
        raise ValueError("its header is impossible: lists that go together differ in length")


def _read_transitions(file: h5py.Group, schema: Schema) -> Transitions:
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
    file: h5py.Group, group: str, schema: Schema, index: int, at_once: int
) -> Iterator[TableWeights]:
    """At least one piece, each with about `at_once` weights or, if sparse, bytes of `observed`."""
    table, is_sparse = schema.templates.tables[index], hdf5.has(file, "tables/0/observed")
    cells, tags = len(table.templates), len(schema.tags)
    values = hdf5.dataset(file, f"{group}/values", np.uint32, [None, len(table.shape)])
    shape: list[int | None]
    if is_sparse:
        width, shape = -(-cells * tags // 8), [None]
        observed = hdf5.dataset(file, f"{group}/observed", np.uint8, [len(values), width])
    else:
        width, shape = cells * tags, [len(values), cells, tags]
        observed = np.zeros((len(values), 0), np.uint8)
    weights = hdf5.dataset(file, f"{group}/weights", np.float32, shape)
    step, stop = max(1, at_once // width), 0
    for first in range(0, max(1, len(values)), step):
        symbols = np.asarray(values[first : first + step], np.uint32)
        checks.known_symbols(symbols, schema, f"{group}/values")
        bits = observed[first : first + step]
        if is_sparse and (bits[:, -1] % (1 << -(cells * tags) % 8)).any():
            raise ValueError(f"{group}/observed names a tag that does not exist")
        start, stop = stop, stop + (int(np.bitwise_count(bits).sum()) if is_sparse else len(bits))
        if stop > len(weights) or (first + step >= len(values) and stop < len(weights)):
            raise ValueError(f"{group}/weights has the wrong type or shape")
        some = np.asarray(weights[start:stop], np.float32).reshape(-1)
        yield TableWeights(symbols, bits, checks.bounded(some, f"{group}/weights"))
