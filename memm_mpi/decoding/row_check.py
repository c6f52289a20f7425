"""Noticing running text where a tagger expects a column file.

Any line parses as a row: a raw sentence as one token, and spaced words as a token's columns.
So the opening rows are compared with what the model was trained on.
"""

import warnings
from collections import Counter
from collections.abc import Sequence
from itertools import compress
from statistics import fmean

import numpy as np

from memm_mpi import limits
from memm_mpi.features.padding import PAD
from memm_mpi.features.token_columns import TokenColumns
from memm_mpi.model import Model

ROWS_CHECKED = 20


def warn_if_running_text(model: Model, rows: Sequence[Sequence[str]], source: str) -> None:
    """Warn if most of `rows`, the first of a file, are odd in the same way."""
    width, tags = model.schema.columns.width, set(model.schema.tags)
    tokens = known_tokens(model)
    features = (_known_values(model, f"c{column}") for column in range(1, width))
    usual_length = fmean(map(len, tokens)) if tokens else 1
    # In a column with few values, as parts of speech have, an unseen one is a surprise.
    closed = {at: known for at, known in enumerate(features, 1) if 0 < len(known) <= limits.TAGS}

    def oddity(row: Sequence[str]) -> str | None:
        if row[0] not in tokens and len(row[0]) >= 2 * usual_length:
            return "its tokens are far longer than those of training"
        if len(row) > width and row[width] not in tags:
            return "its last column is taken for gold tags, but holds none of the model's"
        if closed and not any(row[at] in known for at, known in closed.items()):
            return "its feature columns hold values that training never saw"
        return None

    for cause, count in Counter(filter(None, map(oddity, rows))).most_common(1):
        if 2 * count > len(rows):
            warnings.warn(
                f"{source} may be running text: {cause}."
                " Give one token on each line, and a blank line after each sentence",
                stacklevel=2,
            )


def known_tokens(model: Model) -> set[str]:
    """Templates may read only parts of the token. The symbols are then the best guide."""
    return _known_values(model, "c0") or _known_values(model, "c0.lower") or set(_symbols(model))


def _known_values(model: Model, column: str) -> set[str]:
    schema = model.schema
    is_known = np.zeros(schema.columns.symbol_count, bool)
    for table, weights in zip(schema.templates.tables, model.tables, strict=True):
        symbols = weights.values[:, [atom.column == column for atom in table.shape]]
        is_known[symbols[symbols != PAD]] = True
    return set(compress(_symbols(model), is_known.tolist()))


def _symbols(model: Model) -> list[str]:
    assert isinstance(model.schema.columns, TokenColumns)
    return model.schema.columns.symbols
