"""The columns of a sentence that is to be tagged: those of its file, and spellings of them."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import groupby

import numpy as np

from memm_mpi.arrays import I64, U32x2
from memm_mpi.features.padding import PAD, token_mask
from memm_mpi.features.template_files import BIAS

_UNSEEN = PAD - 1
_NAME = re.compile(r"c(0|[1-9]\d{0,5})(?:\.(lower|shape|(?:prefix|suffix)[1-9]))?")


def column_name(name: str, width: int) -> str:
    """Check a column's name against input that has `width` feature columns."""
    match = _NAME.fullmatch(name)
    if not match and name != BIAS:
        raise ValueError(
            f"tagging has no column {name!r}: use c0, c1 and so on, alone or with .lower, .shape,"
            " .prefix1 to .prefix9 or .suffix1 to .suffix9"
        )
    if match and int(match[1]) >= width:
        raise ValueError(f"there is no column {match[1]}: the feature columns are 0 to {width - 1}")
    return name


def default_templates(width: int) -> list[str]:
    """Windows over each column, and the spelling of the first."""
    lines = ["l2 = 0.3", f"{BIAS}[0]"]
    for column in range(width):
        lines += [f"c{column}[{offsets}]" for offsets in ("-2", "-1", "0", "1", "2", "-1,0", "0,1")]
    for column in range(1, width):
        lines += [f"c{column}[{offsets}]" for offsets in ("-2,-1", "1,2")]
        lines += [f"c{column}[{offsets}]" for offsets in ("-2,-1,0", "-1,0,1", "0,1,2")]
        lines += [f"c0[0] c{column}[0]"]
    lines += ["c0.lower[0]", "c0.shape[-1]", "c0.shape[0]", "c0.shape[1]"]
    return lines + [f"c0.{affix}{n}[0]" for affix in ("prefix", "suffix") for n in (1, 2, 3)]


def shape(token: str) -> str:
    """`McKay-2` is `AaAa-0`."""

    def kind(char: str) -> str:
        if char.isalpha():
            return "A" if char.isupper() else "a" if char.islower() else "x"
        return "0" if char.isdigit() else char

    return "".join(each for each, _ in groupby(token, kind))


def _spelling(name: str) -> tuple[int, Callable[[str], str]]:
    """The input column that `name` comes from, and how."""
    if name == BIAS:
        return 0, lambda _: "1"
    source, _, how = name[1:].partition(".")
    if how[-1:].isdigit():
        part = slice(int(how[-1])) if how.startswith("prefix") else slice(-int(how[-1]), None)
        return int(source), lambda token: token[part]
    spellings: dict[str, Callable[[str], str]] = {"": str, "lower": str.lower, "shape": shape}
    return int(source), spellings[how]


def spellings_in(tokens: list[list[str]], names: Sequence[str]) -> Iterator[str]:
    """Every string that the named columns take."""
    for source, spell in map(_spelling, names):
        yield from map(spell, set(tokens[source]))


def derive_columns(
    tokens: list[list[str]],
    lengths: I64,
    names: Sequence[str],
    symbols: Mapping[str, int],
    radius: int,
) -> U32x2:
    is_token = token_mask(lengths, radius)
    columns = np.full((len(names), len(is_token)), PAD, np.uint32)
    # Spell each distinct token once.
    types, type_at = {}, {}
    for source in {_spelling(name)[0] for name in names}:
        types[source] = {token: n for n, token in enumerate(dict.fromkeys(tokens[source]))}
        type_at[source] = np.fromiter(map(types[source].__getitem__, tokens[source]), np.int64)
    for column, (source, spell) in zip(columns, map(_spelling, names), strict=True):
        spelled = [symbols.get(spell(token), _UNSEEN) for token in types[source]]
        column[is_token] = np.array(spelled, np.uint32)[type_at[source]]
    return columns
