from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from memm_mpi import registry
from memm_mpi.cli import options
from memm_mpi.cli.output import open_output, say
from memm_mpi.cli.rendering import json_line
from memm_mpi.cli.score_tables import comparison_tables, score_tables
from memm_mpi.cli.segment import make_segmenter
from memm_mpi.errors import InputError
from memm_mpi.settings import Settings, flag

if TYPE_CHECKING:
    from memm_mpi import Model

_NEEDS_TAGS = "--pos needs parts of speech, as word/POS or CoNLL-U"


@click.command()
@click.argument("gold", nargs=-1, required=True)
@click.option(
    "-m",
    "--model",
    "model_paths",
    metavar="MODEL",
    multiple=True,
    help="Score this model, by default `stock`. Give two to compare them.",
)
@click.option("--predicted", metavar="FILE", help="Score this file, from any program.")
@click.option(
    "--predicted-encoding", metavar="NAME", help="That file's encoding. By default --encoding."
)
@click.option(
    "--task",
    type=click.Choice(registry.TASKS),
    help="What --predicted holds: spaced words (the default), columns that end in a tag, or for"
    " ready-made attributes a label a line.",
)
@click.option(
    "--vocabulary",
    metavar="LIST",
    help="The UTF-8 word list that defines OOV. By default the model's training words.",
)
@click.option(
    "--errors",
    metavar="N",
    type=click.IntRange(0),
    help="List the N commonest errors or, of two models, what the second mended and broke.",
)
@click.option(
    "--pos", is_flag=True, help="Insist on tagged_f1. The stock model gives it only with this."
)
@options.segmenting
@options.corpus_format
@options.encoding
@options.as_json
def evaluate(
    gold: tuple[str, ...],
    model_paths: tuple[str, ...],
    predicted: str | None,
    predicted_encoding: str | None,
    task: str | None,
    vocabulary: str | None,
    errors: int | None,
    pos: bool,
    format: str | None,
    encoding: str,
    as_json: bool,
    **segmenting: Any,
) -> None:
    """Score a model, or a file of predictions, against a gold corpus. Or compare two models.

    \b
    Example:
      memm-mpi evaluate gold.txt -m model.h5 --errors 10
      memm-mpi evaluate gold.txt -m stock -m model.h5
    """
    from memm_mpi import Model
    from memm_mpi.evaluation import Comparison, TagScorer
    from memm_mpi.tasks import TASKS

    if model_paths and predicted is not None:
        raise click.UsageError("Give either -m MODEL or --predicted FILE.")
    if len(model_paths) > 2:
        raise click.UsageError("Give -m once to score a model, or twice to compare two.")
    if task or not model_paths:
        task = Settings(task=task, format=format).task  # The format may imply it.
    if not model_paths and predicted is None and task not in (None, "segment"):
        raise click.UsageError(f"--task {task} needs -m MODEL or --predicted FILE.")
    if predicted and len(gold) > 1:
        raise click.UsageError("--predicted is scored against one GOLD file.")
    paths = (model_paths or [None]) if predicted is None else []
    models = [Model.load(options.model_file(path)) for path in paths]
    kind = TASKS[task] if task else models[0].schema.task if models else TASKS["segment"]
    for path, model in zip(paths, models, strict=True):
        if (name := model.schema.task.name) != kind.name:
            raise click.UsageError(f"{path} is a model for --task {name}, not {kind.name}.")
    if models:
        _refuse_flags(["predicted_encoding"], "--predicted")
    if kind.needs_tags:
        _refuse_flags(["vocabulary", "pos"], "segmentation")
    if kind.needs_tags or predicted:
        _refuse_flags(segmenting, "-m with a segmentation model")

    known = _vocabulary(vocabulary, models[0] if models else None)
    reading: dict[str, Any] = {"format": kind.format_of_files(format), "encoding": encoding}
    if len(models) == 2:
        comparison = Comparison(kind.scorer(known), kind.scorer(known))
        for answers in _answers(gold, models, pos, reading, segmenting):
            comparison.add(*answers[:3])
        scores = comparison.scores() | (comparison.commonest_changes(errors) if errors else {})
        tables = comparison_tables(scores, model_paths)
    else:
        scorer = kind.scorer(known)
        if models:
            for answers in _answers(gold, models, pos, reading, segmenting):
                scorer.add(*answers)
        else:
            reading["predicted_encoding"] = predicted_encoding
            for note in kind.score_file(gold[0], predicted, scorer, **reading):
                say(f"memm-mpi: warning: {note}")
        scores = scorer.scores() | ({"errors": scorer.commonest_errors(errors)} if errors else {})
        if errors and isinstance(scorer, TagScorer):
            scores |= scorer.commonest_wrong_chunks(errors)
        tables = score_tables(scores)
        if pos and "tagged_f1" not in scores:
            raise InputError(f"{_NEEDS_TAGS}, in {gold[0]} and in the prediction")
    with open_output() as stream:
        stream.write(json_line(scores) if as_json else "\n".join(tables))


def _answers(
    gold: Sequence[str],
    models: list["Model"],
    pos: bool,
    reading: dict[str, Any],
    segmenting: dict[str, Any],
) -> Iterator[list[list[str]]]:
    """For each sentence, the gold's answer, each model's, and the tokens if those are tags."""
    from memm_mpi.corpus import CorpusReader
    from memm_mpi.corpus.tagged_words import parse_tagged_words
    from memm_mpi.decoding.decoders import DECODERS

    kind = models[0].schema.task
    decoders: list[Any] = [
        DECODERS[kind.name](model) if kind.needs_tags else make_segmenter(model, **segmenting)
        for model in models
    ]
    tagging = [pos or model.tagger is not None for model in models]
    for block in CorpusReader(gold, needs_tags=kind.needs_tags, **reading).blocks():
        sentences = kind.parse(block)
        tagged = parse_tagged_words(block) if any(tagging) else None
        if pos and tagged is None:
            raise InputError(f"{_NEEDS_TAGS}, and {block.source} has none")
        by_model = (
            decoder.tagged_answers(tagged)
            if tagged and tags
            else decoder.answers(sentences, block.source)
            for decoder, tags in zip(decoders, tagging, strict=True)
        )
        for number, pairs in enumerate(zip(*by_model, strict=True)):
            truths, answers, *tokens = zip(*pairs, strict=True)
            yield [tagged[number] if tagged else truths[0], *answers, *(each[0] for each in tokens)]


def _refuse_flags(names: Iterable[str], purpose: str) -> None:
    """Ignoring a flag would give a score that is not the one asked for."""
    for name in names:
        if click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise click.UsageError(f"{flag(name)} is only for {purpose}.")


def _vocabulary(path: str | None, model: "Model | None") -> set[str] | None:
    from memm_mpi.corpus import read_word_list

    if path:
        return {entry.word for entry in read_word_list(path)}
    return set(model.schema.columns.known.words) if model else None
