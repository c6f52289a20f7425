from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from memm_mpi.cli import options
from memm_mpi.cli.output import open_output
from memm_mpi.cli.overwriting import refuse_feeding_back, refuse_overwriting
from memm_mpi.cli.ranks import rank_pool

if TYPE_CHECKING:
    from memm_mpi import Model


@click.command()
@click.argument("files", metavar="[FILE]...", nargs=-1)
@options.model
@options.output
@click.option("--raw", is_flag=True, help="Read raw text, and write its entities as JSON lines.")
@options.nbest
@click.option("--probabilities", is_flag=True, help="Write each tag as TAG/PROBABILITY.")
@click.option(
    "--format",
    "format",
    type=click.Choice(["columns", "crfsuite"]),
    help="The input's format, which the model implies.",
)
@options.encoding
def tag(
    files: tuple[str, ...],
    model: str,
    output: str | None,
    raw: bool,
    nbest: int | None,
    probabilities: bool,
    format: str | None,
    encoding: str,
) -> None:
    """Append a predicted tag to each row of a column file, as crf_test does.

    Reads standard input if there is no FILE. The rows may still end in their gold tag. A model of
    ready-made attributes reads CRFsuite's format, and writes one tag a line.

    \b
    Example:
      memm-mpi tag -m chunker.h5 test.txt
      memm-mpi tag -m entities.h5 --raw news.txt
    """
    from memm_mpi import Model
    from memm_mpi.lattice.sentence import check_nbest

    if raw and (nbest is not None or probabilities):
        raise click.UsageError("--raw takes no --nbest or --probabilities.")
    if raw and format:
        raise click.UsageError("--raw takes no --format.")
    refuse_overwriting(output, [model])
    refuse_feeding_back(output, files)
    if nbest is not None:
        check_nbest(nbest)
    loaded, sources = Model.load(model), files or ("-",)
    loaded.schema.task.format_of_files(format)
    if raw:
        _find_entities(loaded, sources, output, encoding)
    else:
        _tag_rows(loaded, sources, output, encoding, nbest, probabilities)


def _find_entities(
    model: "Model", sources: Sequence[str], output: str | None, encoding: str
) -> None:
    from memm_mpi import Tagger
    from memm_mpi.cli.answers import answer_on_ranks, write_answers
    from memm_mpi.cli.pieces import read_pieces
    from memm_mpi.cli.tag_forms import EntityForm

    tagger = Tagger(model)
    tagger.entities("")  # The wrong kind of model is refused before any input is awaited.
    pieces = read_pieces(sources, encoding)
    outputs = answer_on_ranks(EntityForm(tagger), [pieces], rank_pool(sources), threads=1)
    with open_output(output) as stream:
        write_answers(next(outputs), stream)


def _tag_rows(
    model: "Model",
    sources: Sequence[str],
    output: str | None,
    encoding: str,
    nbest: int | None,
    probabilities: bool,
) -> None:
    from memm_mpi import Tagger
    from memm_mpi.cli.answers import answer_in_turn, answer_on_ranks, write_answers
    from memm_mpi.cli.tag_forms import LabelForm, TagForm

    kind = LabelForm if model.schema.columns.has_bags else TagForm
    form = kind(Tagger(model), nbest, probabilities)
    files_read = [form.read(source, encoding, model) for source in sources]

    pool = rank_pool(sources)
    if pool.comm.size == 1:
        outputs = answer_in_turn(form, (file.singly() for file in files_read))
    else:  # One thread to a rank, for most of the work holds the GIL.
        batches = (file.in_batches(nbest or 1) for file in files_read)
        outputs = answer_on_ranks(form, batches, pool, threads=1)
    with open_output(output) as stream:
        for file in files_read:
            write_answers(next(outputs), stream)
            form.warn_if_odd(file, model)
