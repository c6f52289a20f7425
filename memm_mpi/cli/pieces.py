"""Input as pieces of whole lines, each of which can be answered apart from the others."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from memm_mpi.corpus import name_of, read_text

_PIECE = 1 << 18  # The characters that a thread takes at a time.


class Piece(NamedTuple):
    source: str
    first_line: int
    text: str  # Each line ends in LF.

    def lines(self) -> list[str]:
        return self.text.split("\n")[:-1]

    def numbered_lines(self) -> Iterator[tuple[int, str]]:
        return enumerate(self.lines(), self.first_line)


def read_pieces(sources: Iterable[str], encoding: str, copies: int = 1) -> Iterator[Piece]:
    """Smaller ones, if an answer will hold many `copies` of each line."""
    for source in sources:
        for line, text in read_text(source, encoding):
            start = 0
            while start < len(text):
                stop = text.find("\n", start + _PIECE // copies) + 1 or len(text)
                yield Piece(name_of(source), line, text[start:stop])
                line += text.count("\n", start, stop)
                start = stop
