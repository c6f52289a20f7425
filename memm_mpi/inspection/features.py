"""Weights by the names of their features."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import I64, Array
from memm_mpi.features.rows import observed_pairs
from memm_mpi.model import Model

_ROWS_AT_ONCE = 1 << 14


class Weight(NamedTuple):
    template: str
    value: str
    tag: str
    weight: float


def all_weights(model: Model) -> Iterator[Weight]:
    """Every weight that is not zero, and then the legal transitions."""
    for number, table in enumerate(model.tables):
        owners, nonzero = _owners(model, number), np.flatnonzero(table.weights)
        for first in range(0, len(nonzero), _ROWS_AT_ONCE):
            yield from _named(model, number, owners, nonzero[first : first + _ROWS_AT_ONCE])
    tags, (scores, _, legal) = model.schema.tags, model.transitions
    for previous, tag in np.argwhere(legal[:, :-1]).tolist():
        before = (*tags, "<start>")[previous]
        yield Weight("transition", before, tags[tag], scores[previous, tag].item())


def strongest(model: Model, count: int) -> dict[str, list[Weight]]:
    """For each tag, the features that most favour it."""
    tags = model.schema.tags
    found: dict[str, list[Weight]] = {tag: [] for tag in tags}
    for number, table in enumerate(model.tables):
        owners = _owners(model, number)
        for tag_number, tag in enumerate(tags):
            indices = np.flatnonzero((owners[1] % len(tags) == tag_number) & (table.weights > 0))
            best = indices[np.argsort(-table.weights[indices])[:count]]
            found[tag] += _named(model, number, owners, best)
    return {tag: heapq.nlargest(count, found[tag], lambda each: each.weight) for tag in tags}


def _owners(model: Model, number: int) -> tuple[I64, I64]:
    """The row, and cell * tags + tag, of each weight of a table."""
    table = model.tables[number]
    if table.is_sparse:
        return observed_pairs(table.rows())
    row_size = len(model.schema.templates.tables[number].templates) * len(model.schema.tags)
    return np.divmod(np.arange(len(table.weights)), row_size)


def _named(model: Model, number: int, owners: tuple[I64, I64], indices: Array) -> Iterator[Weight]:
    schema, (values, _, weights) = model.schema, model.tables[number]
    table = schema.templates.tables[number]
    rows, pairs = (each[indices].tolist() for each in owners)
    names = [template.name for template in table.templates]
    texts = {row: schema.value_text(table, values[row].tolist()) for row in set(rows)}
    for row, pair, weight in zip(rows, pairs, weights[indices].tolist(), strict=True):
        cell, tag = divmod(pair, len(schema.tags))
        yield Weight(names[cell], texts[row], schema.tags[tag], weight)
