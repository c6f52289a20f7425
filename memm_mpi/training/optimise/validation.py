"""Scoring held-out text under the current weights, each rank its own share."""

import math

import numpy as np

from memm_mpi.arrays import I64x2
from memm_mpi.corpus import is_chunk_tags
from memm_mpi.corpus.labels import LabelSet
from memm_mpi.evaluation.measures import precision_recall_f1
from memm_mpi.evaluation.tags import count_spans
from memm_mpi.features.padding import NO_TAG, padded_starts
from memm_mpi.features.scoring import Lookup, score_all
from memm_mpi.lattice.chain import make_chain
from memm_mpi.lattice.viterbi import best_paths
from memm_mpi.training.objective.objective import Problem
from memm_mpi.training.transitions import settle_transitions


def held_out_score(problem: Problem, counts: I64x2) -> tuple[float, float]:
    """F1 over words or chunks. For other tags, accuracy. Also gives its standard error."""
    schema, layout, dev = problem.schema, problem.partition.layout, problem.dev
    assert dev is not None
    plan, tags = schema.plan, len(schema.tags)
    lookup = Lookup(plan.strips, dev.row_cells, layout.sparse)
    scores = score_all(problem.weights, lookup, plan.radius, tags)

    transitions = settle_transitions(schema, counts, problem.transitions())
    chain = make_chain(problem.model_type, transitions.scores, transitions.legal)
    predicted, scratch = np.full_like(dev.tags, NO_TAG), np.empty(tags, np.float32)
    starts = padded_starts(dev.lengths, plan.radius)
    best_paths(scores, starts, dev.lengths, chain, predicted, scratch, tags)

    labels = LabelSet((*schema.tags, *problem.unseen_tags))
    if is_chunk_tags(labels.names) or not transitions.legal.all():
        tally = count_spans(labels, dev.tags, predicted).sum(axis=0)
    else:
        tokens = dev.lengths.sum()
        tally = np.array([((dev.tags == predicted) & (predicted != NO_TAG)).sum(), tokens, tokens])
    correct, gold, found = map(int, problem.allreduce(tally.astype(float)))
    score = precision_recall_f1(correct, gold, found)["f1"]
    return score, math.sqrt(score * (1 - score) / max(gold, 1))
