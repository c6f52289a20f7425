"""Words with whitespace between them."""

from memm_mpi.corpus.block import Block
from memm_mpi.corpus.formats.format import LINE_END, Format
from memm_mpi.corpus.lookalikes import require_words
from memm_mpi.corpus.opening import Opening
from memm_mpi.corpus.segmented import Segmented


def _settle(opening: Opening, block: Block) -> Block:
    require_words(opening, opening.sentences)
    return block


def _parse(block: Block) -> Segmented:
    return Segmented.from_text(block.text)


FORMAT = Format("words", lambda opening: True, LINE_END, _settle, _parse)
