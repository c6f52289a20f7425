"""Which characters the features take to be one and the same."""

import sys
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from memm_mpi.arrays import U32, to_codes, to_text
from memm_mpi.features.archive import Archive
from memm_mpi.features.characters import FULL_WIDTH, fold_width


@dataclass(frozen=True)
class Folding:
    """Full-width ASCII is read as half-width, and each of `sources` as its match in `targets`."""

    sources: str = ""
    targets: str = ""

    def __bool__(self) -> bool:
        """Whether it folds more than width."""
        return bool(self.sources)

    def codes(self, codes: U32) -> U32:
        return folding_table(self).take(codes)

    def text(self, text: str) -> str:
        return to_text(self.codes(to_codes(text)))

    def word(self, word: str) -> str:
        """As `text`, and quicker for a few characters."""
        return word.translate(self._changes)

    @cached_property
    def _changes(self) -> dict[int, int]:
        widths = {code: fold_width(code) for code in FULL_WIDTH}
        return widths | str.maketrans(self.sources, self.targets)

    def save(self, archive: Archive) -> None:
        archive.write_strings("folding", [self.sources, self.targets])

    @classmethod
    def load(cls, archive: Archive) -> "Folding | None":
        if "folding" not in archive:
            return None
        sources, targets = archive.read_strings("folding")
        if not len(set(sources)) == len(sources) == len(targets):
            raise ValueError("its folding does not give each character one reading")
        return cls(sources, targets)


WIDTH_ONLY = Folding()


@lru_cache(4)
def folding_table(folding: Folding) -> U32:
    """What each code point is read as."""
    table = np.arange(sys.maxunicode + 1, dtype=np.uint32)
    table[FULL_WIDTH] = [fold_width(code) for code in FULL_WIDTH]
    table[to_codes(folding.sources)] = to_codes(folding.targets)
    return table
