"""Which transitions a model learns, and those that it decodes with.

With ready-made attributes a CRF's are CRFsuite's: the start has no weights, and any path is legal.
"""

import numpy as np

from memm_mpi.arrays import Array, F32x2, I64x2
from memm_mpi.contents import Transitions
from memm_mpi.corpus import legal_transitions
from memm_mpi.dataset import FeatureOptions
from memm_mpi.schema import Schema


def free_transitions(
    schema: Schema, options: FeatureOptions, counts: I64x2, old: Transitions | None
) -> Array:
    """By (previous, next) tag, whether training may move the weight.

    `counts` are this corpus's alone, and `old` is the `--init` model's.
    """
    seen = counts[:, :-1]
    if not schema.columns.has_bags:
        return np.ones(seen.shape, bool)
    free = ((seen > 0) | options.all_transitions) & (seen >= (options.min_freq or 0))
    if old:
        free |= old.scores != 0
    free[-1] = False  # The start of a sentence.
    return free


def settle_transitions(schema: Schema, counts: I64x2, learned: F32x2) -> Transitions:
    """The learned weights if there are any. Else log p(y|y') or nothing, as the templates say."""
    legal = legal_transitions(schema.tags, counts)
    if len(learned):
        return Transitions(learned, counts, legal | schema.columns.has_bags)
    scores = np.zeros((len(counts), len(counts) - 1), np.float32)
    if schema.templates.transitions == "counted":
        # One more of each legal pair, so that a corpus that lacks a tag still leaves a path.
        allowed = legal[:, :-1]
        smoothed = (counts[:, :-1] + 1) * allowed
        np.log(smoothed / smoothed.sum(axis=1, keepdims=True).clip(1), out=scores, where=allowed)
    return Transitions(scores, counts, legal)
