from collections.abc import Sequence
from contextlib import nullcontext

import click

from memm_mpi.atomic import check_writable
from memm_mpi.cli import options
from memm_mpi.cli.output import open_output, say
from memm_mpi.cli.overwriting import (
    STANDARD_INPUT,
    refuse_overwriting,
    refuse_replacing_other_than_words,
    refuse_replacing_text,
    refuse_standard_output,
)
from memm_mpi.cli.progress import showing_characters
from memm_mpi.cli.ranks import rank_pool


@click.command()
@click.argument("raw", metavar="[RAW]...", nargs=-1)
@options.model_or_stock
@click.option("-o", "--output", metavar="NEW.h5", required=True, help="The adapted model's file.")
@click.option(
    "--words", metavar="FILE", help="Also write the new words, best first, as a dictionary."
)
@click.option("--field", metavar="NAME", help="Read JSON lines, and learn from this field.")
@options.encoding
@options.threads
def adapt(
    raw: tuple[str, ...],
    model: str | None,
    output: str,
    words: str | None,
    field: str | None,
    encoding: str,
    threads: int | None,
) -> None:
    """Teach a model the words of your own raw text, which needs no labels.

    Each RAW is a file or a folder. Reads standard input if there is none.

    \b
    Example:
      memm-mpi adapt novel.txt -o novel.h5 --words novel-words.txt
    """
    from memm_mpi import Model
    from memm_mpi.adaptation.job import learn
    from memm_mpi.cli.raw_text import raw_files, read_raw_text
    from memm_mpi.corpus import name_of

    model, raw = options.model_file(model), raw or ("-",)
    files = raw_files(raw)
    _check_outputs(output, words, [model, *files])
    pool = rank_pool(files)
    with nullcontext() if words is None else open_output(words) as dictionary:
        with showing_characters() as progress:
            adapted, found = learn(
                Model.load(model),
                read_raw_text(files, encoding, field),
                pool,
                threads=threads,
                sources=[name_of(each) for each in raw],
                progress=progress,
            )
        adapted.save(output)
        if dictionary:
            entries = zip(found.words, found.counts.tolist(), strict=True)
            dictionary.writelines(f"{word} {count}\n" for word, count in entries)
    record = adapted.training["adaptations"][-1]
    say(f"Read {record['characters']:,} characters. New words: {record['new_words']:,}.")
    say(f"Wrote {output}.")


def _check_outputs(output: str, words: str | None, inputs: Sequence[str]) -> None:
    """Before the work, which may be long."""
    refuse_standard_output(output)
    refuse_overwriting(output, inputs)
    refuse_overwriting(words, [*inputs, output])
    if STANDARD_INPUT.intersection(inputs):
        refuse_replacing_text(output)
        refuse_replacing_other_than_words(words)
    check_writable(output)
