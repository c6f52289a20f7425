"""The unit of work that one process reads and another parses."""

from collections.abc import Iterator
from dataclasses import dataclass

from memm_mpi.errors import InputError


@dataclass(frozen=True)
class Block:
    """Whole sentences of raw text, with all that the file's opening lines decided."""

    source: str
    first_line: int
    format: str
    text: str
    #: Fields that each token has, the tag included.
    width: int = 2
    #: Whether only tabs separate those fields, so that a token may hold spaces.
    tabbed: bool = False
    #: Whether character tags are BI, as opposed to BMES or BIES.
    two_tags: bool = False
    #: What stands between a word and its tag, or between delimited words.
    separator: str = "/"
    #: Which field of a CoNLL-U row is the tag.
    tag_field: int = 3
    #: Whether the tag ? in a column file stands for one that is not known.
    partial: bool = False
    allow_unknown: bool = False

    def lines(self) -> Iterator[tuple[int, str]]:
        return enumerate(self.text.removesuffix("\n").split("\n"), self.first_line)

    def error(self, line: int, cause: str) -> InputError:
        return InputError.at(self.source, line, cause)

    def admit_unknown(self, line: int) -> None:
        """A parser calls this on meeting a label that is not known."""
        if not self.allow_unknown:
            raise self.error(line, "partly labelled text serves only for training; label it all")


def quote(token: str) -> str:
    """A token as a message shows it: escaped, and short."""
    return repr(token if len(token) <= 30 else token[:30] + "…")
