"""The feature store. Sentences lie in corpus order, so it is the same from any number of ranks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields
from typing import Any, NamedTuple

import h5py
import numpy as np

from memm_mpi import limits
from memm_mpi.arrays import I64, Array, U32x2
from memm_mpi.corpus.labels import UNKNOWN
from memm_mpi.corpus.segmented import LABELS
from memm_mpi.dataset import Dataset, FeatureOptions, Origin
from memm_mpi.features.bags import NO_BAGS, Bags
from memm_mpi.features.examples import ExamplePiece
from memm_mpi.features.padding import NO_TAG, token_mask
from memm_mpi.schema import Schema
from memm_mpi.settings import File
from memm_mpi.storage import checks, hdf5
from memm_mpi.storage.schema_group import read_schema, write_schema
from memm_mpi.storage.version1 import table_order

_KIND = "feature store"
_SENTENCES_AT_ONCE = 1 << 16
_IMPOSSIBLE_LENGTHS = "its sentences' lengths are impossible"
_HEADER = {
    "origin": checks.CORPUS,
    "options": {
        "min_count": checks.between(1, 1e12, int),
        "pairs": ("all", "observed"),
        "dev_fraction": checks.FINITE,
        **dict.fromkeys(("format", "encoding", "task"), str),
        **dict.fromkeys(("init", "lexicon"), object),
        "templates": [str],
    },
    "has_dev": bool,
    "unseen_tags": [str],
}


class PartSizes(NamedTuple):
    sentences: int
    positions: int
    entries: int  # Of bags. Without those, there is one for each position.
    rows: list[int]  # Of each table.


class Stretch(NamedTuple):
    """Consecutive items of one of a store's arrays."""

    part: str  # `train` or `dev`.
    array: str
    table: int | None  # In memory's order, if the array belongs to one.
    start: int
    items: Array


@contextmanager
def writing_store(
    path: File, dataset: Dataset, parts: dict[str, PartSizes], is_partial: bool
) -> Iterator[Callable[[Stretch], None]]:
    """Gives a function that takes the stretches, in any order."""
    schema = dataset.schema
    arrays: dict[tuple[str, str, int | None], h5py.Dataset] = {}
    header: dict[str, Any] = {
        "origin": asdict(dataset.origin),
        "options": dataset.options.as_json(),
    }
    header |= {"has_dev": dataset.dev is not None, "unseen_tags": dataset.unseen_tags}
    version = max(schema.format_version, 2 if is_partial or len(dataset.unseen_tags) > 1 else 1)

    def create(part: str, array: str, table: int | None, dtype: type, *shape: int) -> None:
        name = _name(schema, part, array, table)
        arrays[part, array, table] = hdf5.create(file, name, shape, dtype)

    def put(stretch: Stretch) -> None:
        part, array, table, start, items = stretch
        arrays[part, array, table][start : start + len(items)] = items

    with hdf5.writing(path, _KIND, header, version) as file:
        write_schema(file, schema)
        for part, sizes in parts.items():
            create(part, "lengths", None, np.int64, sizes.sentences)
            create(part, "tags", None, np.uint16, sizes.positions)
            for index, table in enumerate(schema.templates.tables):
                create(part, "values", index, np.uint32, sizes.rows[index], len(table.shape))
                create(part, "rows", index, np.uint32, sizes.entries)
            if schema.columns.has_bags:
                create(part, "bag_stops", None, np.int64, sizes.positions)
                create(part, "amounts", None, np.float32, sizes.entries)
        yield put


def _name(schema: Schema, part: str, array: str, table: int | None = None) -> str:
    if table is None:
        return f"{part}/{array}"
    return f"{part}/tables/{table_order(schema.templates).index(table)}/{array}"


class StoredPart:
    """`train` or `dev` in an open store. What is read is checked, and a fault is a ValueError."""

    def __init__(self, file: h5py.File, part: str, schema: Schema, tag_count: int) -> None:
        def array(name: str, table: int | None, dtype: type, *shape: int | None) -> h5py.Dataset:
            return hdf5.dataset(file, _name(schema, part, name, table), dtype, shape)

        self._part, self._schema, self._tag_count = part, schema, tag_count
        self._lengths = array("lengths", None, np.int64, None)
        self._tags = array("tags", None, np.uint16, None)
        positions = entries = len(self._tags)
        if schema.columns.has_bags:
            self._bag_stops = array("bag_stops", None, np.int64, positions)
            self._amounts = array("amounts", None, np.float32, None)
            entries = len(self._amounts)
        self._rows, self._values = [], []
        for index, table in enumerate(schema.templates.tables):
            self._rows.append(array("rows", index, np.uint32, entries))
            self._values.append(array("values", index, np.uint32, None, len(table.shape)))
        self.radius = schema.plan.radius
        self.sizes = PartSizes(len(self._lengths), positions, entries, list(map(len, self._values)))

    def lengths(self, first: int, stop: int) -> Iterator[I64]:
        """Those of these sentences, in blocks."""
        for start in range(first, stop, _SENTENCES_AT_ONCE):
            block = np.asarray(
                self._lengths[start : min(stop, start + _SENTENCES_AT_ONCE)], np.int64
            )
            if block.min() < 1 or block.sum(dtype=float) > self.sizes.positions:
                raise ValueError(_IMPOSSIBLE_LENGTHS)
            yield block

    def check_total(self, tokens: int) -> None:
        if not tokens or tokens + 2 * self.radius * self.sizes.sentences != self.sizes.positions:
            raise ValueError(_IMPOSSIBLE_LENGTHS)

    def piece(self, first: int, tokens_before: int, lengths: I64) -> ExamplePiece:
        """The sentences from number `first` on, with their rows numbered as in the store."""
        is_token, start = token_mask(lengths, self.radius), tokens_before + 2 * self.radius * first
        span = slice(start, start + len(is_token))
        tags = np.asarray(self._tags[span], np.uint16)
        unknown = tags[is_token & (tags >= self._tag_count)]
        possible = [UNKNOWN] if self._schema.task.needs_tags else LABELS
        if not np.isin(unknown, possible).all() or (tags[~is_token] != NO_TAG).any():
            raise ValueError("its tags do not match its sentences")
        has_bags = self._schema.columns.has_bags
        bags, span = self._bags(span, is_token) if has_bags else (NO_BAGS, span)
        row_numbers = np.empty((len(self._rows), span.stop - span.start), np.uint32)
        for table, stored in enumerate(self._rows):
            row_numbers[table] = stored[span]
        lacks_row = bags.exist and not row_numbers.all()
        if lacks_row or (row_numbers.max(axis=1, initial=0) > self.sizes.rows).any():
            raise ValueError("it refers to a row that does not exist")
        return ExamplePiece(
            row_numbers, tags, lengths, np.arange(first, first + len(lengths)), bags
        )

    def _bags(self, positions: slice, is_token: Array) -> tuple[Bags, slice]:
        """Also returns where their entries lie."""
        before = self._bag_stops[positions.start - 1] if positions.start else 0
        bounds = np.append(np.int64(before), self._bag_stops[positions])
        if (np.diff(bounds) < 0).any() or bounds.min() < 0 or bounds[-1] > self.sizes.entries:
            raise ValueError("its tokens' numbers of attributes are impossible")
        leaves_some = positions.stop == self.sizes.positions and bounds[-1] < self.sizes.entries
        if leaves_some or np.diff(bounds)[~is_token].any():
            raise ValueError("some of its attributes belong to no token")
        entries = slice(int(bounds[0]), int(bounds[-1]))
        amounts = np.asarray(self._amounts[entries], np.float32)
        if not (np.abs(amounts) <= np.float32(limits.AMOUNT)).all():
            raise ValueError("some of its amounts are not finite, or pass the limit")
        terms = np.arange(len(amounts), dtype=np.uint32)  # Each entry has its own.
        return Bags(bounds - bounds[0], terms, amounts), entries

    def values(self, table: int, first: int, stop: int) -> U32x2:
        values = np.asarray(self._values[table][first:stop], np.uint32)
        if self._part == "train":
            name = _name(self._schema, self._part, "values", table)
            checks.known_symbols(values, self._schema, name)
        return values


class Store(NamedTuple):
    schema: Schema
    origin: Origin
    options: FeatureOptions
    train: StoredPart
    dev: StoredPart | None
    unseen_tags: list[str]


@contextmanager
def reading_store(path: File) -> Iterator[Store]:
    with hdf5.reading(path, _KIND) as (file, header):
        header = {"unseen_tags": ["(unseen)"]} | header  # The first release kept no names.
        checks.require_form(header, _HEADER)
        checks.require_form(header["options"].get("min_freq", 0), checks.FINITE, "min_freq")
        schema, unseen = read_schema(file), header["unseen_tags"]
        tags = len(schema.tags)
        train = StoredPart(file, "train", schema, tags)
        dev = StoredPart(file, "dev", schema, tags + len(unseen)) if header["has_dev"] else None
        origin = _built(Origin, header["origin"])
        yield Store(schema, origin, _built(FeatureOptions, header["options"]), train, dev, unseen)


def _built(kind: Any, stored: dict[str, Any]) -> Any:
    """A later release may have added keys."""
    return kind(**{each.name: stored[each.name] for each in fields(kind) if each.name in stored})
