import click

from memm_mpi.cli import options
from memm_mpi.cli.output import open_output
from memm_mpi.cli.overwriting import refuse_overwriting


@click.command()
@click.argument("corpus", nargs=-1, required=True)
@click.option(
    "--to",
    type=click.Choice(["columns", "words", "text"]),
    default="columns",
    help="A character and its tag a line (the default), spaced words, or raw text.",
)
@options.corpus_format
@options.encoding
@options.output
def convert(
    corpus: tuple[str, ...], to: str, format: str | None, encoding: str, output: str | None
) -> None:
    """Rewrite a segmented corpus in another format.

    \b
    Example:
      memm-mpi convert treebank.conllu --to words -o corpus.txt
    """
    from memm_mpi.corpus import read_segmented, render

    refuse_overwriting(output or "-", corpus)
    with open_output(output) as stream:
        for part in read_segmented(corpus, format=format, encoding=encoding):
            stream.write(render(part, to))
