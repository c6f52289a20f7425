"""Giving each token a tag, from attributes that the user has made. The model is CRFsuite's."""

from memm_mpi.corpus import Attributed, parse_attributed
from memm_mpi.evaluation import TagScorer, score_label_prediction
from memm_mpi.features.attribute_columns import COLUMN, AttributeColumns
from memm_mpi.features.templates import Atom, Template, TemplateSet
from memm_mpi.tasks.task import Task

# CRFsuite's default c2 is 1, and its penalty is c2 · Σ w².
_TEMPLATES = TemplateSet((Template((Atom(COLUMN, 0),)),), l2=2.0, tol=3e-6)

TASK = Task(
    name="attributes",
    unit="tokens",
    use="reads ready-made attributes, and not text: use `memm-mpi tag`, or Tagger.tag in Python",
    sample=None,
    format="crfsuite",
    needs_tags=True,
    parse=parse_attributed,
    from_memory=Attributed.from_rows,
    join=Attributed.join,
    columns=AttributeColumns,
    labels=(),
    default_templates=lambda columns: _TEMPLATES,
    default_model_type="crf",
    temperatures={},
    scorer=lambda vocabulary: TagScorer(),
    score_file=score_label_prediction,
)
