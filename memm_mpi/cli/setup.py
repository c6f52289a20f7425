from dataclasses import replace

import click

from memm_mpi.cli.output import open_output
from memm_mpi.cli.overwriting import refuse_standard_output


@click.command()
@click.option("-o", "--output", metavar="FILE", help="Also save the model here.")
@click.option("--pos", is_flag=True, help="Build its tagger of parts of speech too.")
def setup(output: str | None, pos: bool) -> None:
    """Build the stock model and compile the kernels for segmenting, ahead of their first use.

    Prints where the model is. For images and read-only servers.

    \b
    Example:
      memm-mpi setup
    """
    from memm_mpi import Model
    from memm_mpi.atomic import check_writable
    from memm_mpi.stock import stock_model_path, stock_tagger_path
    from memm_mpi.stock.warming import compile_decoding

    refuse_standard_output(output)
    if output:
        check_writable(output)
    path = stock_model_path()
    model = Model.load(path)
    if pos:
        model = replace(model, tagger=Model.load(stock_tagger_path()))
    compile_decoding(model)
    if output:
        model.save(output)
    with open_output() as stream:
        stream.write(f"{output or path}\n")
