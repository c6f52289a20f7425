"""Why each character or token got its tag."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from memm_mpi.arrays import F32
from memm_mpi.decoding.decoders import DECODERS
from memm_mpi.decoding.weights import IndexedWeights, index_weights, row_cells_of
from memm_mpi.model import Model

_REASONS = 3


def explain(model: Model, text: str) -> Iterator[dict[str, Any]]:
    """Each position's tag, its probability, and the features that most favour it over its rival.

    For a tagger, `text` is tokens apart by spaces, with any further columns after slashes.
    """
    schema, weights = model.schema, index_weights(model)[0]
    tokens, columns, lattice = DECODERS[schema.task.name](model).trace(text)
    path, marginals = lattice.best_paths()[0], lattice.marginals()
    row_cells, plan = row_cells_of(weights, columns), schema.plan
    cells = [
        (number, table, cell, template)
        for number, table in enumerate(schema.templates.tables)
        for cell, template in enumerate(table.templates)
    ]
    for position, (token, tag) in enumerate(zip(tokens, path.tolist(), strict=True)):
        rival = next(
            (int(other) for other in np.argsort(-marginals[position]) if other != tag), tag
        )
        reasons: list[dict[str, Any]] = []
        for number, table, cell, template in cells:
            at = plan.radius + position + template.shift
            if row_cells[number, at]:
                by_tag = _cell_weights(weights, row_cells[number, at] + cell, len(schema.tags))
                atoms = plan.atoms[plan.atom_bounds[number] : plan.atom_bounds[number + 1]]
                value = schema.value_text(table, columns[atoms[:, 0], at + atoms[:, 1]].tolist())
                lead = float(by_tag[tag] - by_tag[rival])
                reasons.append({"template": template.name, "value": value, "weight": lead})
        yield {
            "token": token,
            "tag": schema.tags[tag],
            "probability": float(marginals[position, tag]),
            "rival": schema.tags[rival],
            "features": sorted(reasons, key=lambda reason: -reason["weight"])[:_REASONS],
        }


def _cell_weights(weights: IndexedWeights, cell: int, tags: int) -> F32:
    if not weights.is_sparse:
        return weights.vector[cell * tags : (cell + 1) * tags]
    span, by_tag = slice(*weights.sparse.bounds[cell : cell + 2]), np.zeros(tags, np.float32)
    by_tag[weights.sparse.pairs[span] % tags] = weights.vector[span]
    return by_tag
