"""Columns that follow from the characters alone."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from memm_mpi.arrays import F64, U32, U32x2, signed
from memm_mpi.features.archive import Archive
from memm_mpi.features.characters import CLASSES, class_table
from memm_mpi.features.folding import WIDTH_ONLY, Folding, folding_table
from memm_mpi.features.padding import PAD
from memm_mpi.features.template_files import BIAS
from memm_mpi.features.text.provider import CHAR, Provider
from memm_mpi.kernels import inline

_CLASS, _REPEAT, _BIAS = range(CHAR + 1, CHAR + 4)
_CLASS_BITS = 8
_CLASS_MASK = (1 << _CLASS_BITS) - 1


class _State(NamedTuple):
    first_row: int  # Always `CHAR`.
    readings: U32  # By code point: the folded character, and in the low bits its class.


@lru_cache(4)
def _readings(folding: Folding) -> U32:
    chars = folding_table(folding)
    return np.bitwise_or(chars << _CLASS_BITS, class_table().take(chars))


@inline
def _derive(state: _State, fold: int, codes: U32, columns: U32x2, at: int, scratch: F64) -> None:
    chars = columns[CHAR, at : at + len(codes)]
    classes, repeats, bias = columns[_CLASS, at:], columns[_REPEAT, at:], columns[_BIAS, at:]
    previous = signed(columns[CHAR, at - 1])  # A passage may start in mid-sentence.
    before_previous = PAD if previous == PAD else signed(columns[CHAR, at - 2])
    for i in range(len(codes)):
        reading = signed(state.readings[codes[i]])
        char = reading >> _CLASS_BITS
        chars[i], classes[i], bias[i] = char, reading & _CLASS_MASK, 1
        repeats[i] = (char == previous) + 2 * (char == before_previous)
        previous, before_previous = char, previous


@dataclass(frozen=True)
class Characters(Provider):
    folding: Folding = WIDTH_ONLY

    names = ("char", "class", "repeat", BIAS)
    State, derive = _State, _derive

    def state(self, first_row: int, used: Collection[str], folding: Folding) -> _State:
        return _State(first_row, _readings(folding))

    def symbol_text(self, column: str, symbol: int) -> str:
        if column == "char":
            return chr(symbol)
        return CLASSES[symbol] if column == "class" and symbol < len(CLASSES) else str(symbol)

    @property
    def format_version(self) -> int:
        return 2 if self.folding else 1

    def save(self, archive: Archive) -> None:
        if self.folding:
            self.folding.save(archive)

    @classmethod
    def load(cls, archive: Archive) -> Self:
        return cls(Folding.load(archive) or WIDTH_ONLY)


PROVIDER = Characters
