"""Why each character or token got its tag."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from memm_mpi.arrays import F32
from memm_mpi.corpus.attribute_lines import read_items
from memm_mpi.corpus.text import unix_line_ends
from memm_mpi.decoding.decoders import DECODERS, AttributeDecoder
from memm_mpi.decoding.weights import IndexedWeights, index_weights, row_cells_of
from memm_mpi.errors import InputError
from memm_mpi.lattice.sentence import Lattice
from memm_mpi.model import Model

_REASONS = 3


class _Feature(NamedTuple):
    template: str
    value: str
    by_tag: F32  # What it adds to each tag's score.


class _Sentence(NamedTuple):
    tokens: list[str]
    features: list[list[_Feature]]  # By token.
    lattice: Lattice


def explain(model: Model, text: str) -> Iterator[dict[str, Any]]:
    """Each position's tag, its probability, and the features that most favour it over its rival.

    For a tagger, `text` is tokens apart by spaces, with any further columns after slashes. For
    ready-made attributes, it is one sentence's lines in CRFsuite's format.
    """
    read = _by_attributes if model.schema.columns.has_bags else _by_templates
    (tokens, features, lattice), tags = read(model, text), model.schema.tags
    path, marginals = lattice.best_paths()[0].tolist(), lattice.marginals()
    for token, its_features, tag, chances in zip(tokens, features, path, marginals, strict=True):
        rival = next((int(other) for other in np.argsort(-chances) if other != tag), tag)
        reasons: list[dict[str, Any]] = [
            {"template": template, "value": value, "weight": float(by_tag[tag] - by_tag[rival])}
            for template, value, by_tag in its_features
        ]
        yield {
            "token": token,
            "tag": tags[tag],
            "probability": float(chances[tag]),
            "rival": tags[rival],
            "features": sorted(reasons, key=lambda reason: -reason["weight"])[:_REASONS],
        }


def _by_templates(model: Model, text: str) -> _Sentence:
    schema, weights = model.schema, index_weights(model)[0]
    decoder: Any = DECODERS[schema.task.name](model)
    tokens, columns, lattice = decoder.trace(text)
    row_cells, plan = row_cells_of(weights, columns), schema.plan

    def features_at(position: int) -> Iterator[_Feature]:
        for number, table in enumerate(schema.templates.tables):
            atoms = plan.atoms[plan.atom_bounds[number] : plan.atom_bounds[number + 1]]
            for cell, template in enumerate(table.templates):
                at = plan.radius + position + template.shift
                if first_cell := row_cells[number, at]:
                    by_tag = _cell_weights(weights, first_cell + cell, len(schema.tags))
                    value = columns[atoms[:, 0], at + atoms[:, 1]].tolist()
                    yield _Feature(template.name, schema.value_text(table, value), by_tag)

    return _Sentence(tokens, [[*features_at(at)] for at in range(len(tokens))], lattice)


def _by_attributes(model: Model, text: str) -> _Sentence:
    """Attributes do not say what the tokens are, so those go by their numbers."""
    lines = "".join(unix_line_ends(iter([text]))).strip("\n").split("\n")
    if "\t" not in text or not all(map(str.strip, lines)):
        raise InputError(
            "this model reads ready-made attributes: give --explain one sentence's lines of a"
            " CRFsuite file, with their tabs"
        )
    items, decoder = read_items("--explain", 1, lines), AttributeDecoder(model)
    template = model.schema.templates.templates[0].name

    def features_of(item: dict[str, float]) -> list[_Feature]:
        scored = zip(item, decoder.scores_by_attribute(item), strict=True)
        return [_Feature(template, name, by_tag) for name, by_tag in scored if by_tag.any()]

    numbers = [str(number) for number in range(1, len(items) + 1)]
    return _Sentence(numbers, [*map(features_of, items)], decoder.lattice(items))


def _cell_weights(weights: IndexedWeights, cell: int, tags: int) -> F32:
    if not weights.is_sparse:
        return weights.vector[cell * tags : (cell + 1) * tags]
    span, by_tag = slice(*weights.sparse.bounds[cell : cell + 2]), np.zeros(tags, np.float32)
    by_tag[weights.sparse.pairs[span] % tags] = weights.vector[span]
    return by_tag
