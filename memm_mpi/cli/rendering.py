"""Users' text as a message, JSON, TSV or a table, in all of which it stays only text."""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

# What a terminal would act on, or a reader of lines might split at.
_UNSAFE = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)


def json_line(value: Any) -> str:
    """JSON has no infinity or NaN, so they are written as null."""
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    except ValueError:
        return json_line(json.loads(json.dumps(value), parse_constant=lambda _: None))
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text) + "\n"


def tsv_field(text: str) -> str:
    """Text that stays one field, and that no spreadsheet takes for a formula."""
    field = printable(text.replace("\\", "\\\\")).replace('"', "\\x22")
    return re.sub(r"^( *)([-=+@])", lambda match: f"{match[1]}\\x{ord(match[2]):02x}", field)


def table(rows: Iterable[Sequence[object]], indent: str = "") -> str:
    """Columns that line up on a terminal, where a Chinese character is two cells wide."""
    from wcwidth import wcswidth as width  # Here, because it is slow to import.

    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(width, column)) for column in zip(*cells, strict=True)]
    padded = (
        (cell + " " * (wanted - width(cell)) for cell, wanted in zip(row, widths, strict=True))
        for row in cells
    )
    return "".join(f"{indent}{'  '.join(row)}".rstrip() + "\n" for row in padded)
