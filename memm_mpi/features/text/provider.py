"""What a source of columns for segmentation must do.

To add one, write a module here whose `PROVIDER` is a subclass of `Provider`, and name the module
in `registry.TEXT_COLUMNS`. `characters` is the plainest example.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection
from typing import Any, ClassVar, Self

from memm_mpi.features.archive import Archive
from memm_mpi.features.columns import TrainingText
from memm_mpi.features.folding import Folding
from memm_mpi.features.text.folds import Folds

CHAR = 0  # The row of the `char` column, which is derived first, for other providers to read.
UNUSED = -1  # As a provider's first row: no template reads its columns.


class Provider(ABC):
    names: ClassVar[tuple[str, ...]]  # Of its columns.
    #: A named tuple of what `derive` needs, with the field `first_row`.
    State: ClassVar[type]
    #: An inline helper `(state, fold, codes, columns, at, scratch)`. Unless it is `UNUSED`, it
    #: fills `columns[state.first_row :, at : at + len(codes)]`. Training and decoding both call it.
    derive: ClassVar[Callable[..., None]]
    uses_folds: ClassVar[bool] = False

    @abstractmethod
    def state(self, first_row: int, used: Collection[str], folding: Folding) -> Any:
        """`folding` is what makes the `char` column of the text."""

    def learn(self, text: TrainingText, folds: Folds) -> tuple[Self, Self]:
        """Having seen the text: the provider for any other text, and that for this one."""
        return self, self

    def symbol_text(self, column: str, symbol: int) -> str:
        return str(symbol)

    @property
    def format_version(self) -> int:
        """The oldest whose readers have this provider."""
        return 2

    def save(self, archive: Archive) -> None:  # noqa: B027 (many have nothing to save)
        pass

    @classmethod
    def load(cls, archive: Archive) -> Self:
        return cls()
