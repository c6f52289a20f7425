from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import click

from memm_mpi.cli import options
from memm_mpi.cli.output import open_output, refuse_feeding_back, refuse_overwriting
from memm_mpi.errors import InputError

if TYPE_CHECKING:
    from memm_mpi import Tagger


@click.command()
@click.argument("files", metavar="[FILE]...", nargs=-1)
@options.model
@options.output
@options.nbest
@click.option("--probabilities", is_flag=True, help="Write each tag as TAG/PROBABILITY.")
@options.encoding
def tag(
    files: tuple[str, ...],
    model: str,
    output: str | None,
    nbest: int | None,
    probabilities: bool,
    encoding: str,
) -> None:
    """Append a predicted tag to each row of a column file, as crf_test does.

    Reads standard input if there is no FILE. The rows may still end in their gold tag.

    \b
    Example:
      memm-mpi tag -m chunker.h5 test.txt
    """
    from memm_mpi import Model, Tagger
    from memm_mpi.corpus import name_of, read_token_rows
    from memm_mpi.decoding.row_check import ROWS_CHECKED, warn_if_running_text
    from memm_mpi.lattice.sentence import check_nbest

    refuse_overwriting(output, [model])
    refuse_feeding_back(output, files)
    if nbest is not None:
        check_nbest(nbest)
    loaded = Model.load(model)
    tagger, widths = Tagger(loaded), (loaded.schema.columns.width, loaded.schema.columns.width + 1)
    with open_output(output) as stream:
        for source in files or ["-"]:
            opening: list[list[str]] = []
            for number, lines, rows in read_token_rows(source, encoding, widths):
                try:
                    stream.writelines(_tagged(tagger, lines, rows, nbest, probabilities))
                except InputError as error:
                    raise InputError.at(name_of(source), number, str(error)) from None
                stream.flush()
                opening += rows[: ROWS_CHECKED - len(opening)]
            warn_if_running_text(loaded, opening, name_of(source))


def _tagged(
    tagger: "Tagger", lines: list[str], rows: list[list[str]], nbest: int | None, marginals: bool
) -> Iterator[str]:
    answers: Iterable[tuple[list[str], float]] = (
        tagger.iter_nbest(rows, nbest or 1) if nbest or marginals else [(tagger.tag(rows), 1.0)]
    )
    for rank, (tags, probability) in enumerate(answers):
        if nbest or marginals:
            yield f"# {rank} {probability:.6g}\n" if nbest else f"# {probability:.6g}\n"
        if marginals:
            each = zip(tags, tagger.probabilities(rows, tags), strict=True)
            tags = [f"{tag}/{p:.6f}" for tag, p in each]
        for line, tag in zip(lines, tags, strict=True):
            separator = "\t" if "\t" in line or " " not in line.strip() else " "
            yield f"{line.rstrip(' ' + separator)}{separator}{tag}\n"
        yield "\n"
