"""Raw text, for the commands that learn from it and give no answer line by line."""

import os
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from memm_mpi.cli.folders import files_in, source_name
from memm_mpi.cli.records import read_field
from memm_mpi.corpus import name_of, read_text
from memm_mpi.corpus.text import read_lines, unreadable


def raw_files(names: Iterable[str]) -> list[str]:
    """With its files in place of each folder. A missing one is refused now, and not in its turn."""
    files: list[str] = []
    try:
        for name in names:
            if name != "-" and stat.S_ISDIR(os.stat(name).st_mode):  # noqa: PTH116
                files += map(source_name, files_in(Path(name)))
            else:
                files.append(name)
    except OSError as error:
        raise unreadable(error.filename, error) from None
    return files


def read_raw_text(sources: Iterable[str], encoding: str, field: str | None = None) -> Iterator[str]:
    """Runs of whole lines or, with `field`, the text of each JSON record."""
    for source in sources:
        if field is None:
            yield from (text for _, text in read_text(source, encoding))
        else:
            yield from _field_texts(source, encoding, field)


def _field_texts(source: str, encoding: str, field: str) -> Iterator[str]:
    name = name_of(source)
    for line, record in read_lines(source, encoding):
        if record.strip() and (text := read_field(record, field, name, line)):
            yield text
