from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from memm_mpi import registry
from memm_mpi.cli import options
from memm_mpi.cli.output import json_line, open_output, say, table
from memm_mpi.cli.segment import make_segmenter
from memm_mpi.settings import flag

if TYPE_CHECKING:
    from memm_mpi import Model


@click.command()
@click.argument("gold", nargs=-1, required=True)
@click.option(
    "-m",
    "--model",
    "model_path",
    metavar="MODEL",
    help="Score this model. By default the stock model.",
)
@click.option("--predicted", metavar="FILE", help="Score this file, from any program.")
@click.option(
    "--predicted-encoding", metavar="NAME", help="That file's encoding. By default --encoding."
)
@click.option(
    "--task",
    type=click.Choice(registry.TASKS),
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
    from memm_mpi.corpus import CorpusReader
    from memm_mpi.decoding.decoders import DECODERS
    from memm_mpi.tasks import TASKS

    if model_path is not None and predicted is not None:
        raise click.UsageError("Give either -m MODEL or --predicted FILE.")
    if model_path is None and predicted is None and task not in (None, "segment"):
        raise click.UsageError(f"--task {task} needs -m MODEL or --predicted FILE.")
    if predicted and len(gold) > 1:
        raise click.UsageError("--predicted is scored against one GOLD file.")
    model = Model.load(options.model_file(model_path)) if predicted is None else None
    kind = model.schema.task if model else TASKS[task or "segment"]
    if task not in (None, kind.name):
        raise click.UsageError(f"{model_path} is a model for --task {kind.name}.")
    if model:
        _refuse_flags(["predicted_encoding"], "--predicted")
    if kind.needs_tags:
        _refuse_flags(["vocabulary"], "segmentation")
    if kind.needs_tags or predicted:
        _refuse_flags(segmenting, "-m with a segmentation model")

    scorer = kind.scorer(_vocabulary(vocabulary, model))
    reading: dict[str, Any] = {"format": format, "encoding": encoding}
    if model:
        decoder: Any = (
            DECODERS[kind.name](model) if kind.needs_tags else make_segmenter(model, **segmenting)
        )
        for block in CorpusReader(gold, needs_tags=kind.needs_tags, **reading).blocks():
            for answers in decoder.answers(kind.parse(block), block.source):
                scorer.add(*answers)
    else:
        reading["predicted_encoding"] = predicted_encoding
        for note in kind.score_file(gold[0], predicted, scorer, **reading):
            say(f"memm-mpi: warning: {note}")
    scores = scorer.scores() | ({"errors": scorer.commonest_errors(errors)} if errors else {})
    with open_output() as stream:
        stream.write(json_line(scores) if as_json else "\n".join(_tables(scores)))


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
