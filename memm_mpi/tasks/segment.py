"""Cutting text into words."""

from memm_mpi.corpus import BMES, Segmented, parse_segmented
from memm_mpi.evaluation import WordScorer, score_prediction
from memm_mpi.features.template_files import read_templates
from memm_mpi.features.text.columns import TextColumns
from memm_mpi.tasks.task import Task

TASK = Task(
    name="segment",
    unit="characters",
    use="cuts text: use `memm-mpi segment`, or Segmenter in Python",
    sample="sample.txt",
    format=None,
    needs_tags=False,
    parse=parse_segmented,
    from_memory=Segmented.from_words,
    join=Segmented.join,
    columns=TextColumns,
    labels=BMES,
    default_templates=lambda columns: read_templates("default", columns.proper_name),
    default_model_type="factored",
    # Fitted on held-out text. A margin inflates every lead. And in the factored model both
    # characters beside a gap vote on it, with much the same evidence.
    temperatures={"factored": (2.25, 0.325), "memm": (1.0, 0.3), "crf": (1.2, 0.45)},
    scorer=WordScorer,
    score_file=score_prediction,
)
