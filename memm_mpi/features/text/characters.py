"""Columns that follow from the characters alone."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import F64, U8, U32, U32x2, signed
from memm_mpi.features.characters import CLASSES, class_table, fold_width
from memm_mpi.features.padding import PAD
from memm_mpi.features.template_files import BIAS
from memm_mpi.features.text.provider import CHAR, Provider
from memm_mpi.kernels import inline

_CLASS, _REPEAT, _BIAS = range(CHAR + 1, CHAR + 4)


class _State(NamedTuple):
    first_row: int  # Always `CHAR`.
    classes: U8


@inline
def _derive(state: _State, fold: int, codes: U32, columns: U32x2, at: int, scratch: F64) -> None:
    chars = columns[CHAR, at : at + len(codes)]
    classes, repeats, bias = columns[_CLASS, at:], columns[_REPEAT, at:], columns[_BIAS, at:]
    previous = signed(columns[CHAR, at - 1])  # A passage may start in mid-sentence.
    before_previous = PAD if previous == PAD else signed(columns[CHAR, at - 2])
    for i in range(len(codes)):
        char = fold_width(signed(codes[i]))
        chars[i], classes[i], bias[i] = char, state.classes[np.uint64(char)], 1
        repeats[i] = (char == previous) + 2 * (char == before_previous)
        previous, before_previous = char, previous


class Characters(Provider):
    names = ("char", "class", "repeat", BIAS)
    State, derive = _State, _derive
    format_version = 1

    def state(self, first_row: int, used: Collection[str]) -> _State:
        return _State(first_row, class_table())

    def symbol_text(self, column: str, symbol: int) -> str:
        if column == "char":
            return chr(symbol)
        return CLASSES[symbol] if column == "class" and symbol < len(CLASSES) else str(symbol)


PROVIDER = Characters
