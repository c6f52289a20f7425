"""A corpus file's opening lines, which decide how all of it is read."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from memm_mpi.errors import InputError

OPENING_CHARACTERS = 1 << 14
OPENING_LINES = 500


@dataclass(frozen=True)
class Opening:
    source: str
    needs_tags: bool
    #: The lines that are not blank, by their numbers.
    numbered: dict[int, str]
    #: Whether the format was told from these lines, as opposed to named by the user.
    guessed: bool
    allow_raw_text: bool
    #: Whether the user said that labels may be missing, which leaves the format to be told.
    partial: bool = False

    @cached_property
    def lines(self) -> list[str]:
        return list(self.numbered.values())

    @cached_property
    def sentences(self) -> list[list[str]]:
        return [line.split() for line in self.lines]

    def refusal(self, what: str) -> InputError:
        return InputError(f"{self.source}: looks like {what}")


def number_opening_lines(text: str, first_line: int) -> dict[int, str]:
    """The first lines that are not blank, however much more of the file `text` holds."""
    *whole, cut_short = text[:OPENING_CHARACTERS].split("\n")
    lines = enumerate(whole or [cut_short], first_line)
    return dict([(number, line) for number, line in lines if line.strip()][:OPENING_LINES])


def most(votes: Iterable[object], fraction: float = 0.5) -> bool:
    """Whether more than this fraction of the votes are true."""
    outcomes = list(map(bool, votes))
    return sum(outcomes) > fraction * len(outcomes)


def warn(source: str, line: int, cause: str) -> None:
    warnings.warn(f"{source}, line {line}: {cause}", stacklevel=2)
