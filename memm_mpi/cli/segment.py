from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from memm_mpi import limits
from memm_mpi.cli import options
from memm_mpi.cli.output import json_line, open_output, refuse_feeding_back, refuse_overwriting
from memm_mpi.errors import InputError

if TYPE_CHECKING:
    from memm_mpi import Model
    from memm_mpi.decoding.decoders import TextDecoder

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
    help="By default one for each core that it may use.",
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
    from memm_mpi.threads import Threads, default_threads

    refuse_overwriting(output, [model, *segmenting["user_dict"]])
    refuse_feeding_back(output, files)
    if len(delimiter) > limits.DELIMITER_LENGTH:
        raise InputError(f"--delimiter may have at most {limits.DELIMITER_LENGTH} characters")
    if nbest is not None:
        check_nbest(nbest)
    segmenter = make_segmenter(Model.load(model), **segmenting)

    def shares() -> Iterator[str]:
        for source in files or ["-"]:
            for first_line, lines in read_text(source, encoding):
                if nbest:
                    _check_lengths(lines, nbest, name_of(source), first_line)
                yield from _shares(lines)

    if nbest:
        # The output is up to a thousand times the input, so none of it waits in a thread's queue.
        write = _as_ranked_json if to == "jsonl" else partial(_as_ranked_lines, delimiter=delimiter)
        with open_output(output) as stream:
            for lines in shares():
                for line in lines.split("\n")[:-1]:
                    stream.writelines(write(segmenter, line, nbest))
                stream.flush()
        return

    render: Callable[[str], str] = partial(segmenter.cut_lines, delimiter=delimiter)
    if to == "jsonl":
        render = partial(_as_json, segmenter)
    with open_output(output) as stream, Threads(threads or default_threads()) as pool:
        for lines in pool.stream(render, shares()):
            stream.write(lines)
            stream.flush()


def make_segmenter(
    model: "Model", user_dict: Sequence[str], force_dict: bool, rules: str
) -> "TextDecoder":
    from memm_mpi.decoding.decoders import TextDecoder

    if force_dict and not user_dict:
        raise InputError("--force-dict needs --user-dict FILE")
    segmenter = TextDecoder(model, rules=[] if rules == "none" else rules.replace(",", " ").split())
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


def _as_ranked_lines(
    segmenter: "TextDecoder", line: str, nbest: int, delimiter: str
) -> Iterator[str]:
    for words, probability in segmenter.iter_nbest(line, nbest):
        yield f"{probability:.6g}\t{delimiter.join(word for word in words if not word.isspace())}\n"
    yield "\n"


def _as_ranked_json(segmenter: "TextDecoder", line: str, nbest: int) -> Iterator[str]:
    """One JSON object, in pieces."""
    closing = "]}\n"
    yield json_line({"tokens": _tokens(segmenter, line), "nbest": []}).removesuffix(closing)
    for rank, (words, probability) in enumerate(segmenter.iter_nbest(line, nbest)):
        separator = ", " if rank else ""
        yield separator + json_line({"words": words, "probability": probability}).rstrip("\n")
    yield closing


def _as_json(segmenter: "TextDecoder", lines: str) -> str:
    answers = ({"tokens": _tokens(segmenter, line)} for line in lines.split("\n")[:-1])
    return "".join(map(json_line, answers))


def _tokens(segmenter: "TextDecoder", line: str) -> list[dict[str, Any]]:
    tokens = zip(segmenter.tokenize(line), segmenter.probabilities(line), strict=True)
    return [
        {"word": word, "start": start, "end": end, "probability": round(probability, 6)}
        for (word, start, end), probability in tokens
    ]
