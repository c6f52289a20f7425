"""Scoring held-out text under the current weights, each rank its own part."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from memm_mpi.arrays import U16, I64x2
from memm_mpi.corpus import is_chunk_tags, legal_transitions
from memm_mpi.corpus.labels import LabelSet
from memm_mpi.evaluation.measures import precision_recall_f1
from memm_mpi.evaluation.tags import count_spans
from memm_mpi.features.bag_scoring import score_all_bags
from memm_mpi.features.examples import ExamplePiece
from memm_mpi.features.padding import NO_TAG, padded_starts
from memm_mpi.features.scoring import Lookup, score_all
from memm_mpi.lattice.chain import make_chain
from memm_mpi.lattice.viterbi import best_paths
from memm_mpi.spool import Spool
from memm_mpi.training.clock import Clock
from memm_mpi.training.config import Config
from memm_mpi.training.data.evidence import NO_ANSWER, answers, has_unknown_labels
from memm_mpi.training.objective.objective import Objective
from memm_mpi.training.transitions import settle_transitions


@dataclass
class Validation:
    config: Config
    objective: Objective
    dev: Spool[ExamplePiece]
    labels: LabelSet  # The schema's, and then those that only `dev` has.
    transition_counts: I64x2
    clock: Clock

    def score(self) -> tuple[float, float]:
        """F1 over words or chunks, or for other tags accuracy; and its standard error.

        Partly labelled text may show no whole word or chunk, so there it is the accuracy over the
        gaps or tags that are known.
        """
        tally_of = self._tally_answers if self._is_partial else self._tally
        with self.clock.phase("objective"):
            tallies = (tally_of(dev, self._predict(dev)) for dev in self.dev)
            tally = sum(tallies, np.zeros(3, np.int64))
        correct, gold, found = map(int, self.objective.allreduce(tally.astype(float)))
        score = precision_recall_f1(correct, gold, found)["f1"]
        return score, math.sqrt(score * (1 - score) / max(gold, 1))

    @cached_property
    def _is_partial(self) -> bool:
        return has_unknown_labels(self.dev, self.objective.parameters.partition.comm)

    @cached_property
    def _has_spans(self) -> bool:
        legal = legal_transitions(self.config.schema.tags, self.transition_counts)
        return is_chunk_tags(self.labels.names) or not legal.all()

    def _predict(self, dev: ExamplePiece) -> U16:
        schema, parameters = self.config.schema, self.objective.parameters
        plan, tags = schema.plan, len(schema.tags)
        lookup = Lookup(plan.strips, dev.row_numbers, parameters.partition.layout.sparse, dev.bags)
        if dev.bags.exist:
            scores = score_all_bags(parameters.weights, lookup, tags)
        else:
            scores = score_all(parameters.weights, lookup, plan.radius, tags)

        transitions = settle_transitions(schema, self.transition_counts, parameters.transitions())
        chain = make_chain(self.config.model_type, transitions.scores, transitions.legal)
        predicted, scratch = np.full_like(dev.tags, NO_TAG), np.empty(tags, np.float32)
        starts = padded_starts(dev.lengths, plan.radius)
        best_paths(scores, starts, dev.lengths, chain, predicted, scratch, tags)
        return predicted

    def _tally_answers(self, dev: ExamplePiece, predicted: U16) -> I64x2:
        gold, found = (answers(tags, self.config.schema.task) for tags in (dev.tags, predicted))
        known = gold != NO_ANSWER
        return np.array([(gold == found)[known].sum(), known.sum(), known.sum()])

    def _tally(self, dev: ExamplePiece, predicted: U16) -> I64x2:
        if self._has_spans:
            return count_spans(self.labels, dev.tags, predicted).sum(axis=0)
        correct = ((dev.tags == predicted) & (predicted != NO_TAG)).sum()
        return np.array([correct, dev.lengths.sum(), dev.lengths.sum()])
