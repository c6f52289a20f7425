"""The formats of corpus. Each is a module with a `FORMAT`, and is named in the registry."""

from importlib import import_module

from memm_mpi import registry
from memm_mpi.corpus.attributed import Attributed
from memm_mpi.corpus.block import Block
from memm_mpi.corpus.formats import columns
from memm_mpi.corpus.formats.format import Format
from memm_mpi.corpus.lookalikes import refuse_other_formats, warn_of_attributes
from memm_mpi.corpus.opening import Opening
from memm_mpi.corpus.segmented import Segmented
from memm_mpi.corpus.tagged import Tagged

FORMATS: dict[str, Format] = {
    name: import_module(f"{__name__}.{name}").FORMAT for name in registry.FORMATS
}


def detect_format(opening: Opening) -> Format:
    refuse_other_formats(opening)
    warn_of_attributes(opening)
    format = next(format for format in FORMATS.values() if format.fits(opening))
    # A tagger cannot use bare words, so there an even table is columns whatever its tags are.
    if opening.needs_tags and not format.parse_tagged and columns.is_even_table(opening):
        return columns.FORMAT
    return format


def parse_segmented(block: Block) -> Segmented:
    if parse := FORMATS[block.format].parse_segmented:
        return parse(block)
    raise block.error(block.first_line, f"--format {block.format} has attributes, and no text")


def parse_tagged(block: Block) -> Tagged:
    if parse := FORMATS[block.format].parse_tagged:
        return parse(block)
    raise block.error(block.first_line, "bare words have no tags to learn from")


def parse_attributed(block: Block) -> Attributed:
    if parse := FORMATS[block.format].parse_attributed:
        return parse(block)
    raise block.error(block.first_line, "ready-made attributes are read from --format crfsuite")
