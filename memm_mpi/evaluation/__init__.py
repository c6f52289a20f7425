"""Scores for segmentations and taggings."""

from memm_mpi.evaluation.comparison import Comparison
from memm_mpi.evaluation.predicted_labels import score_label_prediction
from memm_mpi.evaluation.predictions import score_prediction, score_tag_prediction
from memm_mpi.evaluation.tags import TagScorer, spans
from memm_mpi.evaluation.words import WordScorer

__all__ = [
    "Comparison",
    "TagScorer",
    "WordScorer",
    "score_label_prediction",
    "score_prediction",
    "score_tag_prediction",
    "spans",
]
