"""Scoring bare labels, one a line, against a gold file of ready-made attributes."""

from collections.abc import Iterator
from itertools import pairwise

from memm_mpi.arrays import bounds_of
from memm_mpi.corpus import CorpusReader, Source, name_of, parse_attributed
from memm_mpi.corpus.block import quote
from memm_mpi.corpus.rows import read_paragraphs
from memm_mpi.errors import InputError
from memm_mpi.evaluation.predictions import refuse_sharing_standard_input
from memm_mpi.evaluation.tags import TagScorer

_EXPECTED = "give one label a line, with no probabilities"


def score_label_prediction(
    gold: Source,
    predicted: Source,
    scorer: TagScorer,
    *,
    format: str = "crfsuite",
    encoding: str = "utf-8",
    predicted_encoding: str | None = None,
) -> list[str]:
    """With no tokens to align, the two files must match line for line. So there are no notes."""
    refuse_sharing_standard_input(gold, predicted)
    gold_name, name = name_of(gold), name_of(predicted)
    truths = list(_gold_tags(gold, format, encoding))
    guesses = list(_predicted_tags(predicted, predicted_encoding or encoding))
    for number, (truth, (line, tags)) in enumerate(zip(truths, guesses, strict=False), 1):
        if len(tags) != len(truth):
            cause = f"sentence {number} has {len(tags)} lines, and in {gold_name} {len(truth)}"
            raise InputError.at(name, line, f"{cause}; {_EXPECTED}")
        scorer.add(truth, tags)
    if len(truths) != len(guesses):
        raise InputError(
            f"{name} has {len(guesses):,} sentences but {gold_name} has {len(truths):,}"
        )
    if guesses and set().union(*truths).isdisjoint(tag for _, tags in guesses for tag in tags):
        line, (tag, *_) = guesses[0]
        cause = f"neither {quote(tag)} nor any later line is a label of {gold_name}"
        raise InputError.at(name, line, f"{cause}; {_EXPECTED}")
    return []


def _gold_tags(source: Source, format: str, encoding: str) -> Iterator[list[str]]:
    reader = CorpusReader([source], needs_tags=True, format=format, encoding=encoding)
    for part in map(parse_attributed, reader.blocks()):
        yield from (part.tags[a:b] for a, b in pairwise(bounds_of(part.lengths).tolist()))


def _predicted_tags(source: Source, encoding: str) -> Iterator[tuple[int, list[str]]]:
    """Each sentence's first line, and its tags. `crfsuite tag -r` puts the gold's before them."""
    for first_line, lines in read_paragraphs(source, encoding):
        rows = [line.strip().split("\t") for line in lines]
        for number, row in enumerate(rows, first_line):
            if len(row) > 2:
                raise InputError.at(name_of(source), number, f"{len(row)} fields; {_EXPECTED}")
        yield first_line, [row[-1].strip() for row in rows]
