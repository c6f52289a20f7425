"""What the reader needs to know about a format of corpus."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from memm_mpi.corpus.attributed import Attributed
from memm_mpi.corpus.block import Block
from memm_mpi.corpus.opening import Opening
from memm_mpi.corpus.segmented import Segmented
from memm_mpi.corpus.tagged import Tagged

LINE_END = re.compile("\n")
BLANK_LINE = re.compile(r"^[^\S\n]*\n", re.MULTILINE)


@dataclass(frozen=True)
class Format:
    """The parsers may run on any rank and thread. The rest runs where the file is read."""

    name: str
    fits: Callable[[Opening], bool]
    sentence_end: re.Pattern[str]
    #: Fills in the settings that all the file's blocks share. It may refuse the file, or warn.
    settle: Callable[[Opening, Block], Block]
    #: None if the format has no text.
    parse_segmented: Callable[[Block], Segmented] | None
    #: None if the format has no tags.
    parse_tagged: Callable[[Block], Tagged] | None = None
    #: A quick search for a line that deserves a warning, and why. A file's first is reported.
    find_doubt: Callable[[Block], tuple[int, str] | None] = lambda block: None
    #: None if the format has no ready-made attributes.
    parse_attributed: Callable[[Block], Attributed] | None = None

    @property
    def parse_with_tags(self) -> Callable[[Block], Tagged | Attributed] | None:
        return self.parse_tagged or self.parse_attributed
