import click

from memm_mpi.cli import options
from memm_mpi.cli.output import open_output, refuse_feeding_back, refuse_overwriting
from memm_mpi.cli.ranks import rank_pool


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
    from memm_mpi.cli.answers import answer_in_turn, answer_on_ranks, write_answers
    from memm_mpi.cli.tag_forms import ColumnFile, TagForm
    from memm_mpi.decoding.row_check import warn_if_running_text
    from memm_mpi.lattice.sentence import check_nbest

    refuse_overwriting(output, [model])
    refuse_feeding_back(output, files)
    if nbest is not None:
        check_nbest(nbest)
    loaded = Model.load(model)
    form = TagForm(Tagger(loaded), nbest, probabilities)
    sources = files or ("-",)
    files_read = [ColumnFile(source, encoding, loaded.schema.columns.width) for source in sources]

    pool = rank_pool(sources)
    if pool.comm.size == 1:
        outputs = answer_in_turn(form, (file.singly() for file in files_read))
    else:  # One thread to a rank, for most of the work holds the GIL.
        batches = (file.in_batches(nbest or 1) for file in files_read)
        outputs = answer_on_ranks(form, batches, pool, threads=1)
    with open_output(output) as stream:
        for file in files_read:
            write_answers(next(outputs), stream)
            warn_if_running_text(loaded, file.opening, file.name)
