from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from memm_mpi.cli import options
from memm_mpi.cli.output import json_line, open_output, say, table
from memm_mpi.cli.segment import make_segmenter
from memm_mpi.errors import InputError
from memm_mpi.settings import flag

if TYPE_CHECKING:
    from memm_mpi import Model
    from memm_mpi.evaluation import TagScorer, WordScorer


@click.command()
@click.argument("gold", nargs=-1, required=True)
@click.option("-m", "--model", "model_path", metavar="MODEL", help="Score this model.")
@click.option("--predicted", metavar="FILE", help="Score this file, from any program.")
@click.option(
    "--predicted-encoding", metavar="NAME", help="That file's encoding. By default --encoding."
)
@click.option(
    "--task",
    type=click.Choice(["segment", "tag"]),
    help="What --predicted holds: spaced words (the default), or columns that end in a tag.",
)
@click.option(
    "--vocabulary",
    metavar="LIST",
    help="The UTF-8 word list that defines OOV. By default the model's training words.",
)
@click.option("--errors", metavar="N", type=click.IntRange(0), help="List the N commonest errors.")
@options.segmenting
@options.corpus_format
@options.encoding
@options.as_json
def evaluate(
    gold: tuple[str, ...],
    model_path: str | None,
    predicted: str | None,
    predicted_encoding: str | None,
    task: str | None,
    vocabulary: str | None,
    errors: int | None,
    format: str | None,
    encoding: str,
    as_json: bool,
    **segmenting: Any,
) -> None:
    """Score a model, or a file of predictions, against a gold corpus.

    \b
    Example:
      memm-mpi evaluate gold.txt -m model.h5 --errors 10
    """
    from memm_mpi import Model
    from memm_mpi.evaluation import TagScorer, score_prediction, score_tag_prediction

    if bool(model_path) == bool(predicted):
        raise click.UsageError("Give either -m MODEL or --predicted FILE.")
    if predicted and len(gold) > 1:
        raise click.UsageError("--predicted is scored against one GOLD file.")
    model = Model.load(model_path) if model_path else None
    tagging = (model.schema.task if model else task) == "tag"
    if model and task not in (None, model.schema.task):
        raise click.UsageError(f"{model_path} is a model for --task {model.schema.task}.")
    if model:
        _refuse_flags(["predicted_encoding"], "--predicted")
    if tagging:
        _refuse_flags(["vocabulary"], "segmentation")
    if tagging or predicted:
        _refuse_flags(segmenting, "-m with a segmentation model")
    scorer: Any = TagScorer() if tagging else _word_scorer(vocabulary, model)
    reading: dict[str, Any] = {"format": format, "encoding": encoding}
    if predicted:
        score = score_tag_prediction if tagging else score_prediction
        notes = score(gold[0], predicted, scorer, predicted_encoding=predicted_encoding, **reading)
        for note in notes:
            say(f"memm-mpi: warning: {note}")
    elif model and tagging:
        _score_tagger(model, gold, scorer, reading)
    elif model:
        _score_segmenter(model, gold, scorer, reading, segmenting)
    scores = scorer.scores() | ({"errors": scorer.commonest_errors(errors)} if errors else {})
    with open_output() as stream:
        stream.write(json_line(scores) if as_json else "\n".join(_tables(scores)))


def _refuse_flags(names: Iterable[str], purpose: str) -> None:
    """Ignoring a flag would give a score that is not the one asked for."""
    for name in names:
        if click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE:
            raise click.UsageError(f"{flag(name)} is only for {purpose}.")


def _word_scorer(vocabulary: str | None, model: "Model | None") -> "WordScorer":
    from memm_mpi.corpus import read_word_list
    from memm_mpi.evaluation import WordScorer

    if vocabulary:
        return WordScorer({entry.word for entry in read_word_list(vocabulary)})
    return WordScorer(set(model.schema.known.words) if model else None)


def _score_segmenter(
    model: "Model",
    gold: tuple[str, ...],
    scorer: "WordScorer",
    reading: dict[str, Any],
    segmenting: dict[str, Any],
) -> None:
    from memm_mpi.corpus import join_words, read_segmented

    segmenter = make_segmenter(model, **segmenting)
    for part in read_segmented(gold, **reading):
        for words in part.sentences():
            tokens = ("".join(token.split()) for token in segmenter.cut(join_words(words)))
            scorer.add(words, [token for token in tokens if token])


def _score_tagger(
    model: "Model", gold: tuple[str, ...], scorer: "TagScorer", reading: dict[str, Any]
) -> None:
    from memm_mpi import Tagger
    from memm_mpi.corpus import read_tagged

    tagger, width = Tagger(model), model.schema.width
    for part in read_tagged(gold, **reading):
        if part.tags and len(part.columns) != width:
            found = len(part.columns)
            raise InputError(f"{gold[0]} has {found} feature columns, and the model reads {width}")
        sentences = list(part.sentences())
        for rows, tags in zip(sentences, tagger.tag_batch(sentences), strict=True):
            scorer.add([row[-1] for row in rows], tags)


def _tables(scores: dict[str, Any]) -> Iterator[str]:
    def shown(value: float) -> str:
        return f"{value:.4f}" if isinstance(value, float) else str(value)

    yield table(
        (name, shown(each)) for name, each in scores.items() if isinstance(each, int | float)
    )
    if types := scores.get("types"):
        rows = ([name, *map(shown, each.values())] for name, each in types.items())
        yield table([["type", *next(iter(types.values()))], *rows])
    if errors := scores.get("errors"):
        rows = ([e["count"], " ".join(e["gold"]), " ".join(e["predicted"])] for e in errors)
        yield table([["count", "gold", "predicted"], *rows])
