from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import click

from memm_mpi.cli import options
from memm_mpi.cli.output import open_output, say
from memm_mpi.cli.overwriting import refuse_overwriting
from memm_mpi.cli.rendering import json_line, printable, table, tsv_field
from memm_mpi.errors import MemmError

if TYPE_CHECKING:
    from memm_mpi import Model

_SOURCES_SHOWN = 3


@click.command()
@click.argument("path", metavar="[MODEL]", required=False)
@click.option("--top", metavar="N", type=click.IntRange(1), help="The N strongest features by tag.")
@click.option(
    "--explain",
    metavar="TEXT",
    help="Each character's tag, and why. For a tagger, tokens as in 'the/DT lake/NN', or"
    " lines of ready-made attributes.",
)
@click.option("--dump", is_flag=True, help="Every weight that is not zero, as TSV.")
@click.option("--plot", metavar="FILE.png", help="Draw the run and the transitions.")
@click.option("--tagger", is_flag=True, help="Look at the tagger of a model that cuts and tags.")
@options.as_json
def inspect(
    path: str | None,
    top: int | None,
    explain: str | None,
    dump: bool,
    plot: str | None,
    tagger: bool,
    as_json: bool,
) -> None:
    """Describe a model, or look at its weights. With no MODEL, the stock model.

    \b
    Example:
      memm-mpi inspect model.h5 --explain 今天天气很好
    """
    from memm_mpi import Model
    from memm_mpi.model import tagger_of
    from memm_mpi.stock import stock_tagger_path

    if dump + (top is not None) + (explain is not None) > 1 or (dump and as_json):
        raise click.UsageError("Give one of --top, --explain and --dump; --dump has no --json.")
    path = str(stock_tagger_path()) if tagger and path is None else options.model_file(path)
    refuse_overwriting(plot, [path])
    model = Model.load(path)
    if tagger and not model.schema.task.needs_tags:
        model = tagger_of(model)
    if plot:
        _plot(model, plot)
    with open_output() as stream:
        if top:
            stream.writelines(_top(model, top, as_json))
        elif explain is not None:
            stream.write(_explanation(model, explain, as_json))
        elif dump:
            stream.writelines(_dump(model))
        elif as_json:
            stream.write(json_line(model.summary()))
        elif not plot:
            stream.write("\n".join(_description(model.summary() | model.training)))
            if model.tagger:
                part = tagger_of(model)
                stream.write("\nIts tagger:\n\n")
                stream.write("\n".join(_description(part.summary() | part.training)))


def _description(summary: dict[str, Any]) -> Iterator[str]:
    corpus = summary["corpus"]
    names = (
        "format_version task model_type rows weights known_words listed_words margin temperature"
    )
    facts = {name: summary.get(name) for name in names.split()} | summary["settings"]
    run = "objective iterations stopped ranks threads"
    facts |= {name: summary.get(name) for name in run.split()}
    facts |= {name: corpus[name] for name in ("sentences", "tokens")}
    if isinstance(facts["objective"], float):
        facts["objective"] = f"{facts['objective']:.2f}"
    yield table((name, value) for name, value in facts.items() if value is not None)
    keys = "name", "form", "digest", "sha256"
    files = ([file.get(key) or "-" for key in keys] for file in corpus["files"])
    yield table([["corpus", "form", "digest", "sha256 of its text"], *files])
    if adaptations := summary["adaptations"]:
        headings = "adapted on", "characters", "new words", "digest"
        yield table([headings, *map(_adaptation, adaptations)])
    yield table([summary["templates"][0], *(list(each.values()) for each in summary["templates"])])
    transitions = (
        [previous, *("-" if score is None else f"{score:.2f}" for score in scores.values())]
        for previous, scores in summary["transitions"].items()
    )
    yield table([["transitions", *summary["tags"]], *transitions])


def _adaptation(record: dict[str, Any]) -> list[Any]:
    sources = record["sources"]
    names = ", ".join(sources[:_SOURCES_SHOWN]) or "<texts>"
    more = f" and {len(sources) - _SOURCES_SHOWN} more" if len(sources) > _SOURCES_SHOWN else ""
    return [names + more, record["characters"], record["new_words"], record["digest"]]


def _top(model: "Model", count: int, as_json: bool) -> Iterator[str]:
    from memm_mpi.inspection.features import strongest

    by_tag = strongest(model, count)
    if as_json:
        yield json_line({tag: [each._asdict() for each in found] for tag, found in by_tag.items()})
        return
    for tag, found in by_tag.items():
        yield printable(tag) + "\n"
        yield table(((f"{each.weight:+.3f}", each.template, each.value) for each in found), "  ")


def _explanation(model: "Model", text: str, as_json: bool) -> str:
    from memm_mpi.inspection.explanation import explain

    def row(position: dict[str, Any]) -> list[str]:
        reasons = (f"{f['template']}={f['value']} {f['weight']:+.2f}" for f in position["features"])
        token, tag, rival = (position[key] for key in ("token", "tag", "rival"))
        return [token, tag, f"{position['probability']:.3f}", f"over {rival}:", ",  ".join(reasons)]

    positions = list(explain(model, text))
    return json_line(positions) if as_json else table(map(row, positions))


def _dump(model: "Model") -> Iterator[str]:
    from memm_mpi.inspection.features import all_weights

    field = lru_cache(1024)(tsv_field)
    yield "template\tvalue\ttag\tweight\n"
    for template, value, tag, weight in all_weights(model):
        yield f"{template}\t{field(value)}\t{field(tag)}\t{weight:.9g}\n"


def _plot(model: "Model", path: str) -> None:
    try:
        from memm_mpi.inspection.plot import plot_model
    except ImportError:
        raise MemmError("--plot needs matplotlib: install the `plot` extra") from None
    plot_model(model, path)
    say(f"Wrote {path}.")
