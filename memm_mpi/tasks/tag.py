"""Giving each token a tag."""

from memm_mpi.corpus import Tagged, parse_tagged
from memm_mpi.evaluation import TagScorer, score_tag_prediction
from memm_mpi.features.columns import Columns
from memm_mpi.features.template_files import BIAS, parse_templates
from memm_mpi.features.templates import TemplateSet
from memm_mpi.features.token_columns import TokenColumns
from memm_mpi.tasks.task import Task


def _default_templates(columns: Columns) -> TemplateSet:
    """Windows over each column, and the spelling of the first."""
    lines = ["l2 = 0.3", "tol = 0.03", f"{BIAS}[0]"]
    for column in range(columns.width):
        lines += [f"c{column}[{offsets}]" for offsets in ("-2", "-1", "0", "1", "2", "-1,0", "0,1")]
    for column in range(1, columns.width):
        lines += [f"c{column}[{offsets}]" for offsets in ("-2,-1", "1,2")]
        lines += [f"c{column}[{offsets}]" for offsets in ("-2,-1,0", "-1,0,1", "0,1,2")]
        lines += [f"c0[0] c{column}[0]"]
    lines += ["c0.lower[0]", "c0.shape[-1]", "c0.shape[0]", "c0.shape[1]"]
    lines += [f"c0.{affix}{n}[0]" for affix in ("prefix", "suffix") for n in (1, 2, 3)]
    return parse_templates(enumerate(lines, 1), "default", columns.proper_name)


TASK = Task(
    name="tag",
    unit="tokens",
    use="tags tokens: use `memm-mpi tag`, or Tagger in Python",
    sample="sample_chunks.txt",
    needs_tags=True,
    parse=parse_tagged,
    from_memory=Tagged.from_rows,
    join=Tagged.join,
    columns=TokenColumns,
    labels=(),
    default_templates=_default_templates,
    default_model_type="crf",
    temperatures={},
    scorer=lambda vocabulary: TagScorer(),
    score_file=score_tag_prediction,
)
