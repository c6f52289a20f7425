"""Our templates as the feature strings that other trainers take."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import repeat

Templates = Sequence[Sequence[tuple[str, int]]]  # Each template's (column, offset) pairs.

_HALF_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}
_REACH = 4
_PADDING = ["<pad>"] * _REACH


def fold(text: str) -> str:
    return text.translate(_HALF_WIDTH)


def of_text(text: str, templates: Templates) -> list[tuple[str, ...]]:
    """Each character's features."""
    return _features({"char": fold(text)}, len(text), templates)


def of_rows(rows: Sequence[Sequence[str]], templates: Templates) -> list[tuple[str, ...]]:
    """Each token's features."""
    spellings = {name: _spelling(name) for template in templates for name, _ in template}
    columns = {name: [spell(row[at]) for row in rows] for name, (at, spell) in spellings.items()}
    return _features(columns, len(rows), templates)


def _features(
    columns: dict[str, Sequence[str]], length: int, templates: Templates
) -> list[tuple[str, ...]]:
    padded = {name: [*_PADDING, *column, *_PADDING] for name, column in columns.items()}

    def values(number: int) -> Iterator[str]:
        shifted = (padded[name][_REACH + offset :] for name, offset in templates[number])
        return map(" ".join, zip(repeat(str(number), length), *shifted, strict=False))

    return list(zip(*map(values, range(len(templates))), strict=True))


@cache
def _spelling(name: str) -> tuple[int, Callable[[str], str]]:
    """The input column that one such as `c0.suffix2` comes from, and how."""
    if name == "bias":
        return 0, lambda _: ""
    column, _, how = name[1:].partition(".")
    if how == "shape":
        from memm_mpi.features.token_columns import shape

        return int(column), cache(shape)
    if how[-1:].isdigit():
        part = slice(int(how[-1])) if how.startswith("prefix") else slice(-int(how[-1]), None)
        return int(column), lambda token: token[part]
    return int(column), str.lower if how else str
