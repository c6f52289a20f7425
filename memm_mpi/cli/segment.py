from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from memm_mpi import limits
from memm_mpi.cli import options
from memm_mpi.cli.output import json_line, open_output, refuse_overwriting
from memm_mpi.errors import InputError

if TYPE_CHECKING:
    from memm_mpi import Model, Segmenter

_SHARE = 1 << 18  # The characters that a thread takes at a time.


@click.command()
@click.argument("files", metavar="[FILE]...", nargs=-1)
@options.model
@options.output
@click.option(
    "--delimiter", metavar="S", default="  ", help="Between words. By default two spaces."
)
@click.option(
    "--to",
    type=click.Choice(["words", "jsonl"]),
    default="words",
    help="With jsonl: every token, whitespace too, with its offsets and probability.",
)
@options.nbest
@options.segmenting
@options.encoding
@click.option(
    "--threads",
    metavar="N",
    type=click.IntRange(1, limits.THREADS),
    help="By default one for each core.",
)
def segment(
    files: tuple[str, ...],
    model: str,
    output: str | None,
    delimiter: str,
    to: str,
    nbest: int | None,
    encoding: str,
    threads: int | None,
    **segmenting: Any,
) -> None:
    """Cut text into words, line by line. Reads standard input if there is no FILE.

    \b
    Example:
      echo 今天天气很好 | memm-mpi segment -m model.h5
    """
    from memm_mpi import Model
    from memm_mpi.corpus import name_of, read_text
    from memm_mpi.lattice.sentence import check_nbest
    from memm_mpi.threads import Threads, usable_cores

    refuse_overwriting(output, [model, *segmenting["user_dict"]])
    if len(delimiter) > limits.DELIMITER_LENGTH:
        raise InputError(f"--delimiter may have at most {limits.DELIMITER_LENGTH} characters")
    if nbest is not None:
        check_nbest(nbest)
    segmenter = make_segmenter(Model.load(model), **segmenting)
    render: Callable[[str], str] = partial(segmenter._cut_lines, delimiter=delimiter)
    if to == "jsonl":
        render = _by_line(partial(_as_json, segmenter, nbest))
    elif nbest:
        render = _by_line(partial(_as_ranked_lines, segmenter, nbest, delimiter))

    def shares() -> Iterator[str]:
        for source in files or ["-"]:
            for first_line, lines in read_text(source, encoding):
                if nbest:
                    _check_lengths(lines, nbest, name_of(source), first_line)
                yield from _shares(lines)

    with open_output(output) as stream, Threads(threads or len(usable_cores())) as pool:
        for lines in pool.stream(render, shares()):
            stream.write(lines)
            stream.flush()


def make_segmenter(
    model: "Model", user_dict: Sequence[str], force_dict: bool, rules: str
) -> "Segmenter":
    from memm_mpi import Segmenter

    if force_dict and not user_dict:
        raise InputError("--force-dict needs --user-dict FILE")
    segmenter = Segmenter(model, rules=[] if rules == "none" else rules.replace(",", " ").split())
    for path in user_dict:
        segmenter.load_userdict(path, force=force_dict)
    return segmenter


def _check_lengths(lines: str, nbest: int, source: str, first_line: int) -> None:
    longest = limits.NBEST_CHARACTERS // nbest
    for number, line in enumerate(lines.split("\n"), first_line):
        if len(line) > longest:
            cause = f"with --nbest {nbest} a line may have at most {longest:,} characters"
            raise InputError.at(source, number, cause)


def _shares(lines: str) -> Iterator[str]:
    start = 0
    while start < len(lines):
        stop = lines.find("\n", start + _SHARE) + 1 or len(lines)
        yield lines[start:stop]
        start = stop


def _by_line(render: Callable[[str], str]) -> Callable[[str], str]:
    return lambda lines: "".join(map(render, lines.split("\n")[:-1]))


def _as_ranked_lines(segmenter: "Segmenter", nbest: int, delimiter: str, line: str) -> str:
    ranked = (
        f"{probability:.6g}\t{delimiter.join(word for word in words if not word.isspace())}\n"
        for words, probability in segmenter.nbest(line, nbest)
    )
    return "".join(ranked) + "\n"


def _as_json(segmenter: "Segmenter", nbest: int | None, line: str) -> str:
    tokens = zip(segmenter.tokenize(line), segmenter.probabilities(line), strict=True)
    answer: dict[str, Any] = {
        "tokens": [
            {"word": word, "start": start, "end": end, "probability": round(probability, 6)}
            for (word, start, end), probability in tokens
        ]
    }
    if nbest:
        ranked = segmenter.nbest(line, nbest)
        answer["nbest"] = [{"words": words, "probability": p} for words, p in ranked]
    return json_line(answer)
