"""Signs between digits: decimal points, thousands marks, and those of dates, times and ranges."""

from memm_mpi.arrays import U8, U32, signed
from memm_mpi.decoding.gaps import JOIN, TIED
from memm_mpi.features.characters import fold_width
from memm_mpi.kernels import inline

_POINT, _COMMA, _HYPHEN, _SLASH, _COLON, _ZERO, _NINE = b".,-/:09"
_EN_DASH = ord("–")


@inline
def mark_sign(text: U32, at: int, gaps: U8) -> None:
    """Mark the gaps around `text[at]`, which has a digit on each side. Call it left to right."""
    sign = _folded(text, at)
    if sign == _POINT:
        gaps[at] = gaps[at + 1] = JOIN
    elif text[at] == _COMMA:  # The full-width one is the comma of Chinese prose.
        if _is_thousands_mark(text, at, gaps):
            gaps[at] = gaps[at + 1] = JOIN
    elif sign in (_HYPHEN, _EN_DASH, _SLASH, _COLON):
        if _is_in_date(text, at, -1) or _is_in_date(text, at, 1):
            gaps[at] = gaps[at + 1] = JOIN
        else:
            gaps[at + 1] = TIED  # `3-5` or `3|-|5`, as the model likes, but not `3|-5`.


@inline
def _is_thousands_mark(text: U32, at: int, gaps: U8) -> bool:
    """Whether the comma is in a run such as `1,234,567`, rather than `1,2,345` or `1.5,200`."""
    if _count_digits(text, at, 1) != 3:
        return False
    digits = _count_digits(text, at, -1)
    previous = at - digits - 1
    if _folded(text, previous) in (_COMMA, _POINT) and _is_digit(text, previous - 1):
        return text[previous] == _COMMA and gaps[previous] == JOIN
    return digits <= 3 and _folded(text, previous + 1) != _ZERO


@inline
def _is_in_date(text: U32, at: int, step: int) -> bool:
    """Whether the sign comes again after a month or minutes, as in `2024-03-18` or `14:30:05`."""
    digits = _count_digits(text, at, step)
    other = at + step * (digits + 1)
    is_repeated = _folded(text, other) == _folded(text, at)
    return digits <= 2 and is_repeated and _is_digit(text, other + step)


@inline
def _count_digits(text: U32, at: int, step: int) -> int:
    """How many digits adjoin `text[at]`, after it (`step` 1) or before it (-1)."""
    count = 0
    while _is_digit(text, at + step * (count + 1)):
        count += 1
    return count


@inline
def _is_digit(text: U32, at: int) -> bool:
    return _ZERO <= _folded(text, at) <= _NINE


@inline
def _folded(text: U32, at: int) -> int:
    return fold_width(signed(text[at])) if 0 <= at < len(text) else 0
