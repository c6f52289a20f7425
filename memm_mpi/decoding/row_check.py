"""Noticing that a tagger was given another kind of file than it expects.

Any line parses as a row: a raw sentence as one token, and spaced words as a token's columns.
So the opening rows are compared with what the model was trained on.
"""

import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import compress, starmap
from statistics import fmean

import numpy as np

from memm_mpi import limits
from memm_mpi.corpus.attribute_lines import Term, parse_term, read_tokens
from memm_mpi.features.columns import StringColumns
from memm_mpi.features.padding import PAD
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

    if cause := _of_most(map(oddity, rows)):
        warnings.warn(
            f"{source} may be running text: {cause}."
            " Give one token on each line, and a blank line after each sentence",
            stacklevel=2,
        )


def warn_if_not_attributes(model: Model, lines: Sequence[str], source: str) -> None:
    """The same for a model of ready-made attributes."""
    known, tags = set(_symbols(model)), set(model.schema.tags)

    def oddity(label: str, terms: list[Term]) -> str | None:
        if not any(name in known for name, _ in terms):
            return "most of its first tokens have no attribute that the model knows"
        if label not in tags and label.replace("\\:", ":") in known:
            return "its first field is taken for a label, but holds attributes"
        return None

    tokens = filter(None, read_tokens(source, enumerate(lines, 1), parse_term, labelled=False))
    if cause := _of_most(starmap(oddity, tokens)):
        warnings.warn(
            f"{source} may not be in CRFsuite's format: {cause}."
            " Give each token a line: a label or nothing, and then a tab before each attribute",
            stacklevel=2,
        )


def _of_most(oddities: Iterable[str | None]) -> str | None:
    counts = Counter(oddities)
    return next((each for each, count in counts.items() if 2 * count > counts.total()), None)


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
    assert isinstance(model.schema.columns, StringColumns)
    return model.schema.columns.symbols
