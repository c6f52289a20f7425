"""The `/schema` group, which models and feature stores share."""

from collections.abc import Sequence
from typing import Any

import h5py
import numpy as np

from memm_mpi import limits
from memm_mpi.arrays import Array
from memm_mpi.corpus.labels import LabelSet
from memm_mpi.features.template_files import format_templates, parse_templates
from memm_mpi.schema import Schema
from memm_mpi.storage import hdf5
from memm_mpi.tasks import TASKS

# The first release reads all of these, whatever the task.
_ALWAYS_PRESENT = {
    "symbols": np.uint8,
    "known_words": np.uint8,
    "known_counts": np.int64,
    "listed_words": np.uint8,
    "listed_counts": np.int64,
}


class _Group:
    """The `Archive` in which columns save themselves."""

    def __init__(self, file: h5py.Group) -> None:
        self._file = file

    def __contains__(self, name: str) -> bool:
        return hdf5.has(self._file, f"schema/{name}")

    def read(self, name: str, dtype: Any, *shape: int | None) -> Array:
        return hdf5.read(self._file, f"schema/{name}", dtype, *shape)

    def read_strings(self, name: str) -> list[str]:
        return hdf5.read_strings(self._file, f"schema/{name}")

    def write(self, name: str, array: Array) -> None:
        hdf5.write(self._file, f"schema/{name}", array)

    def write_strings(self, name: str, strings: Sequence[str]) -> None:
        hdf5.write_strings(self._file, f"schema/{name}", strings)


def write_schema(file: h5py.Group, schema: Schema) -> None:
    group = _Group(file)
    group.write_strings("templates", format_templates(schema.templates))
    group.write_strings("tags", schema.tags)
    schema.columns.save(group)
    for name, dtype in _ALWAYS_PRESENT.items():
        if name not in group:
            group.write(name, np.zeros(0, dtype))
    file["schema"].attrs.update(task=np.bytes_(schema.task.name), width=schema.columns.width)


def read_schema(file: h5py.Group) -> Schema:
    group = _Group(file)
    tags = tuple(group.read_strings("tags"))
    attributes = file["schema"].attrs
    task, width = TASKS.get(attributes["task"].decode()), int(attributes["width"])
    if not task or not 0 < len(tags) <= limits.TAGS or task.labels not in ((), tags):
        raise ValueError("its task or tags are impossible")
    columns = task.columns.load(group, width)
    if not 0 < width == columns.width:
        raise ValueError("its number of columns is impossible")
    lines = enumerate(group.read_strings("templates"), 1)
    templates = parse_templates(lines, "its templates", columns.proper_name)
    if columns.has_bags and templates.templates != task.default_templates(columns).templates:
        raise ValueError("it has templates as well as ready-made attributes")
    return Schema(task, columns, templates, LabelSet(tags))
