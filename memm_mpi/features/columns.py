"""How a task's sentences become columns of symbols."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

from memm_mpi.arrays import U32x2
from memm_mpi.corpus.shard import Piece, Shard
from memm_mpi.features.archive import Archive
from memm_mpi.features.bags import NO_BAGS, Bags
from memm_mpi.features.lexicon import WordList
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.threads import Threads

Deriver = Callable[[Piece], U32x2]


class TrainingText(NamedTuple):
    shard: Shard
    comm: Communicator
    threads: Threads
    sentence_folds: bool  # Whether to divide it into folds as format version 1 did.

    def extend_symbols(self, symbols: list[str], met_here: set[str]) -> list[str]:
        """With those that any rank has met. They go after the old, on which `--init` relies."""
        by_rank = self.comm.gather(met_here)
        return self.comm.from_root(
            lambda: symbols + sorted(set().union(*by_rank).difference(symbols))
        )


class Columns(ABC):
    """The columns on offer, and all that is needed to derive them. It never changes.

    `used` is always the columns that the templates read.
    """

    width: int  # How many columns the input itself has.
    known = listed = WordList()  # The words of the training corpus, and of outside lists.
    folds_traditional = False
    of_characters = False  # Whether a tagger has the defaults for tokens that are characters.
    has_bags = False  # Whether symbols go by term of a bag, and not by position.

    @classmethod
    @abstractmethod
    def blank(cls, width: int) -> Self:
        """As they are before any corpus is seen."""

    @abstractmethod
    def proper_name(self, name: str) -> str:
        """Raises a ValueError that says which columns there are."""

    @abstractmethod
    def with_lexicon(self, words: WordList) -> Self: ...

    @abstractmethod
    def with_width_folded(self) -> Self:
        """Reading full-width ASCII as half-width."""

    @abstractmethod
    def with_traditional_folded(self) -> Self: ...

    def for_characters(self) -> Self:
        return self

    def fold(self, text: str) -> str:
        """`text` as the features see it, character for character."""
        return text

    @abstractmethod
    def learn(self, text: TrainingText, used: Sequence[str]) -> tuple[Self, Self]:
        """Having seen the text: the columns for any other text, and those for this one."""

    @abstractmethod
    def derived(self, used: Sequence[str]) -> list[str]:
        """The columns that a deriver gives, in order."""

    @abstractmethod
    def deriver(self, used: Sequence[str], radius: int) -> Deriver:
        """It gives a piece's symbols by (column, padded position), and may run on any thread."""

    def bags(self, piece: Piece, radius: int) -> Bags:
        return NO_BAGS

    def uses_folds(self, used: Sequence[str]) -> bool:
        return False

    @property
    @abstractmethod
    def symbol_count(self) -> int:
        """Every symbol but padding is below this."""

    @abstractmethod
    def symbol_text(self, column: str, symbol: int) -> str: ...

    def format_version(self, used: Sequence[str]) -> int:
        """The oldest whose readers derive these columns rightly."""
        return 1

    @abstractmethod
    def save(self, archive: Archive) -> None: ...

    @classmethod
    @abstractmethod
    def load(cls, archive: Archive, width: int) -> Self: ...


class StringColumns(Columns):
    """Columns whose symbols number the strings that training met."""

    symbols: list[str]

    @property
    def symbol_count(self) -> int:
        return len(self.symbols)

    def symbol_text(self, column: str, symbol: int) -> str:
        return self.symbols[symbol]
