"""CRFsuite's data files: a token a line, as its label and its ready-made attributes."""

import re
from itertools import chain, groupby, pairwise

from memm_mpi.corpus.attribute_lines import TABS_SEPARATE, parse_term, read_tokens
from memm_mpi.corpus.attributed import Attributed, AttributedBuilder
from memm_mpi.corpus.block import Block, quote
from memm_mpi.corpus.formats import columns
from memm_mpi.corpus.formats.format import BLANK_LINE, Format
from memm_mpi.corpus.headings import names_the_tags
from memm_mpi.corpus.items import Remembered
from memm_mpi.corpus.opening import Opening, most, warn

# It may be meant, but so would a title or a stray line be read.
_BARE_LABEL = re.compile(r"\n([^@\s]\S*+)[^\S\n]*+\n")


def _settle(opening: Opening, block: Block) -> Block:
    """Nearly any text parses as labels and attributes, so the opening lines must look the part."""
    rows = [line.strip().split("\t") for line in opening.lines if not line.startswith("@")]
    if rows and all(len(row) == 1 for row in rows):
        raise block.error(block.first_line, f"the opening lines have no tabs; {TABS_SEPARATE}")
    if most(len(row) == 2 and " " in row[1] for row in rows):
        cause = "the attributes seem to have spaces between them"
        raise block.error(block.first_line, f"{cause}; put tabs there")
    if rows and all(field.startswith('"') for row in rows for field in row):
        raise block.error(block.first_line, "every field has quotes; save the file without them")
    firsts, lasts = ({row[end] for row in rows} for end in (0, -1))
    if 1 < len(lasts) < len(firsts) / 2 and columns.FORMAT.fits(opening):
        cause = "the last field looks like a tag, but --format crfsuite takes the first for it"
        warn(block.source, block.first_line, cause)
    if len(rows) > 1 and names_the_tags(rows[0][0]) and not _shares_a_field(rows[0], rows[1:]):
        cause = f"it looks like a header, but is read as a token labelled {quote(rows[0][0])}"
        warn(block.source, min(opening.numbered), cause)
    if _is_double_spaced(opening):
        cause = "a blank line follows every line, so each token is read as a sentence of its own"
        warn(block.source, block.first_line, f"{cause}. Do the lines end in CR CR LF?")
    return block


def _shares_a_field(row: list[str], others: list[list[str]]) -> bool:
    return not set(row).isdisjoint(chain.from_iterable(others))


def _is_double_spaced(opening: Opening) -> bool:
    """As Python's csv module writes on Windows. Sentences of one token would be evenly spaced."""
    steps = {after - before for before, after in pairwise(opening.numbered)}
    return {2, 4} <= steps and all(step % 2 == 0 for step in steps)


def _find_bare_label(block: Block) -> tuple[int, str] | None:
    if bare := _BARE_LABEL.search("\n" + block.text):
        line = block.first_line + block.text.count("\n", 0, bare.start())
        return line, f"{quote(bare[1])} is read as the label of a token with no attributes"
    return None


def _parse(block: Block) -> Attributed:
    builder = AttributedBuilder()
    entry_of = Remembered(lambda field: builder.pack(*parse_term(field))).__getitem__
    tokens = read_tokens(block.source, block.lines(), entry_of, labelled=True)
    for is_sentence, run in groupby(tokens, bool):
        if is_sentence:
            tags, bags = zip(*run, strict=True)
            builder.add(b"".join(chain.from_iterable(bags)), map(len, bags), tags, [len(tags)])
    return builder.finish()


# It is never detected: it makes another kind of model, which the user must ask for.
FORMAT = Format(
    "crfsuite",
    lambda opening: False,
    BLANK_LINE,
    _settle,
    None,
    find_doubt=_find_bare_label,
    parse_attributed=_parse,
)
