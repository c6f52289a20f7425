import click

from memm_mpi import limits
from memm_mpi.cli import options
from memm_mpi.cli.output import open_output, say
from memm_mpi.cli.overwriting import STANDARD_INPUT, refuse_overwriting, refuse_replacing_any_file
from memm_mpi.cli.progress import showing_characters


@click.command()
@click.argument("raw", metavar="[RAW]...", nargs=-1)
@options.model_or_stock
@click.option(
    "--spots",
    metavar="N",
    type=click.IntRange(1, limits.SPOTS),
    default=100,
    help="How many gaps to ask about. By default 100.",
)
@click.option(
    "--answered",
    metavar="FILE",
    multiple=True,
    help="Ask nothing that this file of earlier answers settles. May be repeated.",
)
@options.output
@click.option("--field", metavar="NAME", help="Read JSON lines, and take the text from this field.")
@options.encoding
def suggest(
    raw: tuple[str, ...],
    model: str | None,
    spots: int,
    answered: tuple[str, ...],
    output: str | None,
    field: str | None,
    encoding: str,
) -> None:
    """Write sentences with ? at the gaps that are most worth labelling.

    Replace each ? with | for a boundary or - for none, and give the file to
    `train --format partial --init MODEL`. Each RAW is a file or a folder. Reads standard input if
    there is none.

    \b
    Example:
      memm-mpi suggest novel.txt --spots 500 -o spots.txt
    """
    from memm_mpi import Model
    from memm_mpi.adaptation import suggesting
    from memm_mpi.cli.raw_text import raw_files, read_raw_text
    from memm_mpi.corpus import CorpusReader, parse_segmented
    from memm_mpi.corpus.formats.partial import partial_line

    files, model = raw_files(raw or ["-"]), options.model_file(model)
    inputs = [*files, *answered]
    refuse_overwriting(output or "-", [model, *inputs])
    if STANDARD_INPUT.intersection(inputs):
        refuse_replacing_any_file(output)
    readers = (CorpusReader([each], format="partial", allow_unknown=True) for each in answered)
    answers = (parse_segmented(block) for reader in readers for block in reader.blocks())
    with open_output(output) as stream:
        with showing_characters() as progress:
            texts = read_raw_text(files, encoding, field)
            found = suggesting.suggest(Model.load(model), texts, spots, progress, answers)
        stream.writelines(f"{partial_line(each.sentence, each.marks())}\n" for each in found)
    asked = sum(len(each.gaps) for each in found)
    if asked < spots:
        say(f"Fewer gaps are in doubt than --spots asks for: {asked:,} of {spots:,}.")
