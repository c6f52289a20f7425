"""A line of CRFsuite's data files: a label, and then attributes as `name` or `name:value`."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from typing import TypeAlias, TypeVar

from memm_mpi.corpus.block import quote
from memm_mpi.corpus.items import check_amount
from memm_mpi.errors import InputError

Term: TypeAlias = tuple[str, float]  # An attribute, and its amount.
T = TypeVar("T")

TABS_SEPARATE = "put tabs between the label and the attributes"

_NUMBER = re.compile(r" *[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)? *")
_FIELDS_REMEMBERED = 1 << 15


def read_tokens(
    source: str, lines: Iterable[tuple[int, str]], read_field: Callable[[str], T], labelled: bool
) -> Iterator[tuple[str, list[T]] | None]:
    """Each token's label and its other fields, and None for each blank line.

    Unless `labelled`, the label and the sentence's weight may be anything.
    """
    for number, line in lines:
        try:
            if not line.strip():
                yield None
            elif fields := _without_declarations(line.split("\t"), labelled):
                if " " in fields[0].strip() and not any(fields[1:]):
                    raise InputError(f"its one field holds spaces; {TABS_SEPARATE}")
                label = _label(fields[0]) if labelled else fields[0]
                yield label, [*map(read_field, filter(None, fields[1:]))]
        except InputError as error:
            raise InputError.at(source, number, str(error)) from None


def read_items(source: str, first_line: int, lines: Iterable[str]) -> list[dict[str, float]]:
    """One sentence, as `Tagger` takes it."""
    tokens = read_tokens(source, enumerate(lines, first_line), parse_term, labelled=False)
    return [as_item(terms) for _, terms in filter(None, tokens)]


@lru_cache(_FIELDS_REMEMBERED)
def parse_term(field: str) -> Term:
    if ":" not in field and "\\" not in field:
        return field, 1.0
    name, *values = _split_at_colons(field)
    value = ":".join(values)
    if not value:
        return name, 1.0
    if not _NUMBER.fullmatch(value):
        raise InputError(
            f"the value of {quote(name)} is {quote(value)}, which is not a finite number."
            r" Write a colon in a name as \:"
        )
    return name, check_amount(name, float(value))


def as_item(terms: Sequence[Term]) -> dict[str, float]:
    """An attribute that a token has twice counts twice."""
    item = dict(terms)
    if len(item) < len(terms):
        item = dict.fromkeys(item, 0.0)
        for name, amount in terms:
            item[name] += amount
    return item


def _without_declarations(fields: list[str], labelled: bool) -> list[str]:
    """They stand before the label, or on a line of their own."""
    if not fields[0].startswith("@"):
        return fields
    remaining = filter(None, fields)
    for field in remaining:
        if not field.startswith("@"):
            return [field, *remaining]
        name, _, value = field.partition(":")
        if name != "@weight":
            raise InputError(f"unknown declaration {quote(name)}; a label may not start with @")
        if labelled and not (_NUMBER.fullmatch(value) and float(value) == 1):
            raise InputError(f"{quote(field)} cannot be honoured: every sentence has the weight 1")
    return []


def _label(field: str) -> str:
    label = field.strip()
    if not label:
        raise InputError("it has no label before its first tab")
    if label == ":":  # A part of speech, which CRFsuite's own scripts leave unescaped.
        return label
    name, *dropped = _split_at_colons(label)
    if dropped:
        raise InputError(
            f"the label {quote(label)} has a colon, at which CRFsuite would cut it short."
            r" Put the label first, and write its colons as \:"
        )
    return name


def _split_at_colons(field: str) -> list[str]:
    r"""`\:` is a colon and `\\` a backslash. Any other backslash is itself."""
    # No field holds a tab or a line end, so those can stand in for the two signs.
    marked = field.replace("\\\\", "\n").replace(":", "\t")
    return marked.replace("\\\t", ":").replace("\n", "\\").split("\t")
