"""Flags that several commands share."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import click

from memm_mpi import limits
from memm_mpi.settings import OPTIONS, Settings, flag

Command = TypeVar("Command", bound=Callable[..., Any])

model = click.option("-m", "--model", metavar="MODEL", required=True, help="The model file.")
model_or_stock = click.option(
    "-m", "--model", metavar="MODEL", help="The model file. By default the stock model."
)
output = click.option("-o", "--output", metavar="FILE", help="Write here, not to standard output.")
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
encoding = click.option(
    "--encoding", metavar="NAME", default="utf-8", help="The input's encoding. By default UTF-8."
)
corpus_format = click.option(
    "--format",
    "format",
    type=click.Choice(OPTIONS["format"].kind),  # type: ignore[arg-type]
    help=OPTIONS["format"].help,
)
nbest = click.option(
    "--nbest", metavar="N", type=int, help="Give the N likeliest answers, with probabilities."
)
threads = click.option(
    "--threads",
    metavar="N",
    type=click.IntRange(1, limits.THREADS),
    help="In each rank. By default its share of the cores.",
)


def model_file(path: str | None) -> str:
    """An empty name, as from a shell variable that is not set, does not mean the stock model."""
    from memm_mpi.stock import stock_model_path

    is_stock = path == "stock" and not Path(path).is_file()
    return str(stock_model_path()) if path is None or is_stock else path


def _together(decorators: Iterable[Callable[[Any], Any]]) -> Callable[[Command], Command]:
    in_order = list(decorators)

    def decorate(command: Command) -> Command:
        for decorator in reversed(in_order):
            command = decorator(command)
        return command

    return decorate


def settings(names: Iterable[str]) -> Callable[[Command], Command]:
    """A flag for each of these fields of `Settings`."""

    def declare(name: str) -> Callable[[Any], Any]:
        kind, text, metavar, *_ = OPTIONS[name]
        if default := getattr(Settings, name):
            text += f" By default {default}."
        if kind is bool:
            return click.option(flag(name), is_flag=True, help=text)
        if kind is list:
            return click.option(flag(name), multiple=True, metavar=metavar, help=text)
        accepted = click.Choice(kind) if isinstance(kind, tuple) else kind
        return click.option(flag(name), type=accepted, metavar=metavar, help=text)

    return _together(map(declare, names))


segmenting = _together(
    [
        click.option(
            "--user-dict",
            metavar="FILE",
            multiple=True,
            help="Favour the words of this UTF-8 jieba or pkuseg dictionary. May be repeated.",
        ),
        click.option("--force-dict", is_flag=True, help="Always make those words one token."),
        click.option(
            "--rules",
            metavar="LIST",
            default="numbers,ascii,links,punctuation",
            help="Text rules: any of numbers,ascii,links,punctuation (by default all), or none.",
        ),
    ]
)
