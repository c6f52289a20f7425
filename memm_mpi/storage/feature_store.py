"""The feature store. Sentences lie in corpus order, so it is the same from any number of ranks."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields
from itertools import pairwise
from typing import Any

import h5py
import numpy as np

from memm_mpi.arrays import I64, Array
from memm_mpi.corpus.shard import PIECE, run_starts
from memm_mpi.dataset import Dataset, FeatureOptions, Origin
from memm_mpi.features.examples import ExamplePiece, Examples
from memm_mpi.features.hashing import Numbering, keys_of, locate
from memm_mpi.features.padding import NO_TAG, padded_bounds, token_mask
from memm_mpi.features.rows import Rows, new_rows
from memm_mpi.schema import Schema
from memm_mpi.settings import File
from memm_mpi.spool import Scratch, Spool
from memm_mpi.storage import checks, hdf5
from memm_mpi.storage.schema_group import read_schema, write_schema
from memm_mpi.storage.version1 import table_order
from memm_mpi.threads import split_evenly

_KIND = "feature store"
_ROWS_AT_ONCE = 1 << 20
_HEADER = {
    "origin": checks.CORPUS,
    "options": {
        "min_count": checks.between(1, 1e12, int),
        "pairs": ("all", "observed"),
        "dev_fraction": checks.FINITE,
        **dict.fromkeys(("format", "encoding", "task"), str),
        **dict.fromkeys(("init", "lexicon", "templates"), object),
    },
    "has_dev": bool,
    "unseen_tags": [str],
}


@contextmanager
def writing_store(path: File, dataset: Dataset) -> Iterator[h5py.File]:
    header: dict[str, Any] = {
        "origin": asdict(dataset.origin),
        "options": dataset.options.as_json(),
    }
    header |= {"has_dev": dataset.dev is not None, "unseen_tags": dataset.unseen_tags}
    version = max(dataset.schema.format_version, 2 if len(dataset.unseen_tags) > 1 else 1)
    with hdf5.writing(path, _KIND, header, version) as file:
        write_schema(file, dataset.schema)
        yield file


def write_part(
    file: h5py.File,
    part: str,
    rows: list[Rows],
    lengths: I64,
    schema: Schema,
    shards: Iterable[Examples],
) -> None:
    """Write `train` or `dev`. `rows` and `lengths` cover all `shards`, which come one at a time."""
    radius = schema.plan.radius
    bounds = padded_bounds(lengths, radius)
    hdf5.write(file, f"{part}/lengths", lengths)
    tags = hdf5.create(file, f"{part}/tags", (bounds[-1],), np.uint16)
    numbers = {}
    for number, table in enumerate(table_order(schema.templates)):
        hdf5.write(file, f"{part}/tables/{number}/values", rows[table]["value"])
        numbers[table] = hdf5.create(file, f"{part}/tables/{number}/rows", tags.shape, np.uint32)
    for shard in shards:
        found = [locate(shard.rows[table]["key"], rows[table]["key"]) for table in range(len(rows))]
        renumbering = [np.append(0, 1 + each).astype(np.uint32) for each in found]
        for piece in shard.pieces:
            piece_bounds = padded_bounds(piece.lengths, radius)
            for here, there in _runs(piece.sentence_ids, piece_bounds, bounds):
                tags[there] = piece.tags[here]
                for table, stored in numbers.items():
                    stored[there] = renumbering[table][piece.row_numbers[table, here]]


def _runs(sentence_ids: I64, shard_bounds: I64, bounds: I64) -> Iterator[tuple[slice, slice]]:
    """The positions, in the shard and in the store, of each run of consecutive sentences."""
    firsts = run_starts(sentence_ids)
    for first, stop in pairwise([*firsts, len(sentence_ids)]):
        there = slice(bounds[sentence_ids[first]], bounds[sentence_ids[stop - 1] + 1])
        yield slice(shard_bounds[first], shard_bounds[stop]), there


def read_store(path: File, rank: int, ranks: int, scratch: Scratch) -> Dataset:
    """One rank's slice of the store."""
    with hdf5.reading(path, _KIND) as (file, header):
        header = {"unseen_tags": ["(unseen)"]} | header  # The first release kept no names.
        checks.require_form(header, _HEADER)
        schema, unseen = read_schema(file), header["unseen_tags"]
        tags, dev = len(schema.tags), None
        train = _read_part(file, "train", schema, tags, rank, ranks, scratch)
        if header["has_dev"]:
            dev = _read_part(file, "dev", schema, tags + len(unseen), rank, ranks, scratch)
        origin, options = (
            _built(Origin, header["origin"]),
            _built(FeatureOptions, header["options"]),
        )
        return Dataset(schema, origin, options, train, dev, unseen)


def _built(kind: Any, stored: dict[str, Any]) -> Any:
    """A later release may have added keys."""
    return kind(**{each.name: stored[each.name] for each in fields(kind) if each.name in stored})


def _read_part(
    file: h5py.File,
    part: str,
    schema: Schema,
    tag_count: int,
    rank: int,
    ranks: int,
    scratch: Scratch,
) -> Examples:
    lengths = hdf5.read(file, f"{part}/lengths", np.int64, None)
    positions = len(hdf5.dataset(file, f"{part}/tags", np.uint16, [None]))
    if not (len(lengths) and lengths.min() > 0 and lengths.sum(dtype=float) <= positions):
        raise ValueError("its sentences' lengths are impossible")
    mine, bounds = split_evenly(lengths, ranks)[rank], padded_bounds(lengths, schema.plan.radius)
    order, tables = table_order(schema.templates), schema.templates.tables
    names = [f"{part}/tables/{order.index(index)}" for index in range(len(tables))]
    stored_tags = hdf5.dataset(file, f"{part}/tags", np.uint16, [bounds[-1]])
    stored_rows = [hdf5.dataset(file, f"{name}/rows", np.uint32, [bounds[-1]]) for name in names]
    numberings = [Numbering() for _ in tables]
    used = [[np.zeros(0, np.uint32)] for _ in tables]
    pieces: Spool[ExamplePiece] = scratch.spool()
    for some in split_evenly(lengths[mine], lengths[mine].sum() // PIECE + 1):
        ids = np.arange(mine.start + some.start, mine.start + some.stop)
        if not len(ids):
            continue
        span = slice(bounds[ids[0]], bounds[ids[-1] + 1])
        tags = np.asarray(stored_tags[span], np.uint16)
        is_token = token_mask(lengths[ids], schema.plan.radius)
        if (tags[is_token] >= tag_count).any() or (tags[~is_token] != NO_TAG).any():
            raise ValueError("its tags do not match its sentences")
        row_numbers = np.empty((len(tables), len(tags)), np.uint32)
        for index, numbering in enumerate(numberings):
            stored = np.asarray(stored_rows[index][span], np.uint32)
            firsts = numbering.add(keys_of(stored[:, None]), stored != 0, row_numbers[index])
            used[index].append(stored[firsts] - 1)
        pieces.append(ExamplePiece(row_numbers, tags, lengths[ids], ids))
    rows = []
    for index, table in enumerate(tables):
        name, shape = f"{names[index]}/values", [None, len(table.shape)]
        values = _take(hdf5.dataset(file, name, np.uint32, shape), np.concatenate(used[index]))
        if part == "train":
            checks.known_symbols(values, schema, name)
        rows.append(new_rows(values, numberings[index].counts))
    return Examples(rows, pieces)


def _take(values: h5py.Dataset, wanted: Array) -> Array:
    """`values[wanted]`, without ever holding all of `values`."""
    if (wanted >= len(values)).any():
        raise ValueError("it refers to a row that does not exist")
    taken = np.empty((len(wanted), values.shape[1]), np.uint32)
    for first in range(0, len(values), _ROWS_AT_ONCE):
        here = np.flatnonzero(wanted // _ROWS_AT_ONCE == first // _ROWS_AT_ONCE)
        taken[here] = values[first : first + _ROWS_AT_ONCE][wanted[here] - first]
    return taken
