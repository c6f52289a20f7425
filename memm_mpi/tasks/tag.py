"""Giving each token a tag."""

from collections.abc import Iterator

from memm_mpi.corpus import Tagged, parse_tagged
from memm_mpi.evaluation import TagScorer, score_tag_prediction
from memm_mpi.features.columns import Columns
from memm_mpi.features.tagging_columns import TaggingColumns
from memm_mpi.features.template_files import BIAS, parse_templates
from memm_mpi.features.templates import TemplateSet
from memm_mpi.tasks.task import Task

# Tuned on held-out entities. A single character says much about a name that was never seen, so it
# is penalised less than a pair. The margin inflates every lead, and the temperature undoes that.
_CHARACTERS = """
    l2 = 0.7
    margin = 5
    tol = 0.001
    temperature = 2.5
    c0[-2]
    c0[-1] penalty=0.2
    c0[0] penalty=0.2
    c0[1] penalty=0.2
    c0[2]
    c0[-2,-1]
    c0[-1,0] penalty=0.35
    c0[0,1] penalty=0.35
    c0[1,2]
    c0.classes[-1,0,1]
""".splitlines()

# Without --lexicon, these are left out.
_GAZETTEER = """
    listed.tag[-1] listed.length[-1]
    listed.tag[0] listed.length[0]
    listed.tag[1] listed.length[1]
    listed.begin[0]
    listed.begin[1]
    listed.end[-1]
    listed.end[0]
""".splitlines()


def _default_templates(columns: Columns) -> TemplateSet:
    lines = _for_characters(columns) if columns.of_characters else _for_words(columns)
    every_line = [f"{BIAS}[0]", *lines, *_GAZETTEER]
    return parse_templates(enumerate(every_line, 1), "default", columns.proper_name)


def _for_characters(columns: Columns) -> list[str]:
    others = range(1, columns.width)
    return [*_CHARACTERS, *_windows(others), *_longer_windows(others)]


def _for_words(columns: Columns) -> list[str]:
    """Windows over each column, and the spelling of the first."""
    lines = ["l2 = 0.3"]
    if columns.width == 1:  # Tuned on parts of speech. Chunking gains from neither.
        lines += ["margin = 2", "tol = 0.03"]
    lines += [*_windows(range(columns.width)), *_longer_windows(range(1, columns.width))]
    lines += ["c0.lower[0]", "c0.shape[-1]", "c0.shape[0]", "c0.shape[1]"]
    return lines + [f"c0.{affix}{n}[0]" for affix in ("prefix", "suffix") for n in (1, 2, 3)]


def _windows(columns: range) -> Iterator[str]:
    for column in columns:
        yield from (f"c{column}[{at}]" for at in ("-2", "-1", "0", "1", "2", "-1,0", "0,1"))


def _longer_windows(columns: range) -> Iterator[str]:
    for column in columns:
        yield from (f"c{column}[{at}]" for at in ("-2,-1", "1,2", "-2,-1,0", "-1,0,1", "0,1,2"))
        yield f"c0[0] c{column}[0]"


TASK = Task(
    name="tag",
    unit="tokens",
    use="tags tokens: use `memm-mpi tag`, or Tagger in Python",
    sample="sample_chunks.txt",
    format=None,
    needs_tags=True,
    parse=parse_tagged,
    from_memory=Tagged.from_rows,
    join=Tagged.join,
    columns=TaggingColumns,
    labels=(),
    default_templates=_default_templates,
    default_model_type="crf",
    temperatures={},
    scorer=lambda vocabulary: TagScorer(),
    score_file=score_tag_prediction,
)
