"""JSON lines. A record is added to as text, so that what it holds stays as it was written."""

import json
from collections.abc import Collection
from typing import Any

from memm_mpi.cli.rendering import json_line
from memm_mpi.errors import InputError

_Pairs = tuple[tuple[str, Any], ...]

_JSON_SPACE = " \t\r\n"
_NAMES_SHOWN = 8
# An object becomes a tuple of pairs, which keeps repeated keys. No number's value is needed, and
# `int` refuses very long ones. NaN is how pandas and Python write a missing value.
_DECODER = json.JSONDecoder(
    object_pairs_hook=tuple,
    parse_int=float,
    parse_constant=lambda name: None if name == "NaN" else float(name),
)


class _BadRecord(Exception):
    """Raised where the line's number is not known."""


def read_field(
    record: str, name: str, source: str, line: int, new_keys: Collection[str] = ()
) -> str | None:
    """The text under `name`, or None for null. The record must have none of `new_keys` yet."""
    try:
        return _field(_pairs(record), name, new_keys)
    except _BadRecord as error:
        raise InputError.at(source, line, str(error)) from None


def with_fields(record: str, fields: dict[str, Any]) -> str:
    """The line of a record that `read_field` accepted, with `fields` at its end."""
    unclosed = record.rstrip(_JSON_SPACE).removesuffix("}")
    return f"{unclosed}, {json_line(fields).removeprefix('{')}"


def _field(pairs: _Pairs, name: str, new_keys: Collection[str]) -> str | None:
    keys = [key for key, _ in pairs]
    if name not in keys:
        present = ", ".join(repr(key[:40]) for key in keys[:_NAMES_SHOWN]) or "none"
        more = " and more" if len(keys) > _NAMES_SHOWN else ""
        raise _BadRecord(f"no field {name!r}; it has {present}{more}")
    if keys.count(name) > 1:
        raise _BadRecord(f"the field {name!r} is given more than once")
    for key in new_keys:
        if key in keys:
            raise _BadRecord(f"it already has a field {key!r}, which would be lost: rename that")
    _, text = pairs[keys.index(name)]
    if not isinstance(text, str | None):
        raise _BadRecord(f"the field {name!r} is neither a string nor null")
    return text


def _pairs(record: str) -> _Pairs:
    wanted = "--field needs one JSON object on each line"
    try:
        value = _DECODER.decode(record)
    except json.JSONDecodeError as error:
        raise _BadRecord(f"not JSON ({error.msg}: column {error.colno}); {wanted}") from None
    except RecursionError:
        raise _BadRecord("its JSON is nested too deeply") from None
    if not isinstance(value, tuple):
        raise _BadRecord(f"not an object; {wanted}")
    return value
