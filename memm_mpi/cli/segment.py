from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from memm_mpi import limits
from memm_mpi.cli import options
from memm_mpi.cli.destinations import plan_destinations
from memm_mpi.cli.ranks import rank_pool
from memm_mpi.errors import InputError

if TYPE_CHECKING:
    from memm_mpi import Model
    from memm_mpi.decoding.decoders import TextDecoder


@click.command()
@click.argument("files", metavar="[FILE]...", nargs=-1)
@options.model_or_stock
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
@click.option(
    "--field", metavar="NAME", help="Read JSON lines, cut this field, and add the key `words`."
)
@click.option("--pos", is_flag=True, help="Give parts of speech too, as word/POS.")
@click.option("--search", is_flag=True, help="Also give the overlapping words that an index needs.")
@options.nbest
@options.segmenting
@options.encoding
@options.threads
def segment(
    files: tuple[str, ...],
    model: str | None,
    output: str | None,
    delimiter: str,
    to: str,
    field: str | None,
    pos: bool,
    search: bool,
    nbest: int | None,
    encoding: str,
    threads: int | None,
    **segmenting: Any,
) -> None:
    """Cut text into words, line by line. Reads standard input if there is no FILE.

    If FILE is a folder, -o names another, which gets a copy of each file.

    \b
    Example:
      echo 今天天气很好 | memm-mpi segment
    """
    from memm_mpi import Model
    from memm_mpi.cli.answers import answer_in_turn, answer_on_ranks, write_answers
    from memm_mpi.cli.pieces import read_pieces
    from memm_mpi.cli.segment_forms import Form
    from memm_mpi.lattice.sentence import check_nbest

    model = options.model_file(model)
    destinations = plan_destinations(files, output, [model, *segmenting["user_dict"]])
    if len(delimiter) > limits.DELIMITER_LENGTH:
        raise InputError(f"--delimiter may have at most {limits.DELIMITER_LENGTH} characters")
    if nbest is not None:
        check_nbest(nbest)
        if search or field is not None:
            raise InputError(f"give --nbest or {'--search' if search else '--field'}, not both")
    if pos and (search or nbest):
        raise InputError(f"give --pos or {'--search' if search else '--nbest'}, not both")
    segmenter = make_segmenter(Model.load(model), **segmenting)
    if pos:
        segmenter.require_tagger()  # Before any output is opened, or any rank is sent the model.
    form = Form(segmenter, delimiter, to, field, pos, search, nbest)

    pool = rank_pool(files or ["-"])
    inputs = (read_pieces(each.sources, encoding, nbest or 1) for each in destinations)
    if nbest and pool.comm.size == 1:  # Threads would gain nothing, and hold large answers.
        outputs = answer_in_turn(form, inputs)
    else:
        outputs = answer_on_ranks(form, inputs, pool, threads)
    for destination in destinations:
        with destination.open() as stream:
            write_answers(next(outputs), stream)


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
