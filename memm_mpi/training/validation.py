"""Scoring held-out text under the current weights, each rank its own share."""

import math
from collections.abc import Sequence

import numpy as np

from memm_mpi.arrays import F64, U16, I64x2
from memm_mpi.corpus import E, is_chunk_tags
from memm_mpi.evaluation import spans
from memm_mpi.features.padding import NO_TAG, padded_starts
from memm_mpi.features.scoring import Lookup, score_all
from memm_mpi.lattice.chain import make_chain
from memm_mpi.lattice.viterbi import best_paths
from memm_mpi.training.problem import Problem
from memm_mpi.training.transitions import settle_transitions


def held_out_score(problem: Problem, counts: I64x2) -> tuple[float, float]:
    """F1 over words or chunks. For other tags, accuracy. Also gives its standard error."""
    schema, layout, dev = problem.schema, problem.partition.layout, problem.dev
    assert dev is not None
    plan, tags = schema.plan, len(schema.tags)
    lookup = Lookup(plan.strips, dev.row_cells, layout.sparse)
    scores = score_all(problem.weights, lookup, plan.reach, tags)

    transitions = settle_transitions(schema, counts, problem.transitions())
    chain = make_chain(problem.model_type, transitions.scores, transitions.legal)
    predicted, scratch = np.full_like(dev.tags, NO_TAG), np.empty(tags, np.float32)
    starts = padded_starts(dev.lengths, plan.reach)
    best_paths(scores, starts, dev.lengths, chain, predicted, scratch, tags)

    if schema.task == "segment":
        tally = _tally_words(dev.tags, predicted)
    elif is_chunk_tags(schema.tags):
        tally = _tally_chunks(dev.tags, predicted, [*schema.tags, *problem.unseen_tags])
    else:
        tokens = dev.lengths.sum()
        tally = np.array(
            [((dev.tags == predicted) & (predicted != NO_TAG)).sum(), 2 * tokens], float
        )
    right, gold_and_predicted = problem.total(tally)
    trials = max(gold_and_predicted, 1) / 2
    score = float(right / trials)
    return score, math.sqrt(score * (1 - score) / trials)


def _tally_words(gold: U16, predicted: U16) -> F64:
    gold_ends, predicted_ends = (tags[gold != NO_TAG] >= E for tags in (gold, predicted))
    # A word is right if both cut after it, and both made the cut before that too.
    agreed = np.append(True, (gold_ends & predicted_ends)[gold_ends | predicted_ends])
    return np.array(
        [(agreed[1:] & agreed[:-1]).sum(), gold_ends.sum() + predicted_ends.sum()], float
    )


def _tally_chunks(gold: U16, predicted: U16, names: Sequence[str]) -> F64:
    by_number = np.array([*names, "O"], object)
    wanted, found = (
        set(spans(by_number.take(tags, mode="clip").tolist())) for tags in (gold, predicted)
    )
    return np.array([len(wanted & found), len(wanted) + len(found)], float)
