"""The `/schema` group, which models and feature stores share."""

from functools import partial

import h5py
import numpy as np

from memm_mpi import limits
from memm_mpi.corpus import BMES
from memm_mpi.features.lexicon import WordList
from memm_mpi.features.schema import Schema, column_namer
from memm_mpi.features.template_files import format_templates, parse_templates
from memm_mpi.storage import checks, hdf5


def write_schema(file: h5py.File, schema: Schema) -> None:
    hdf5.write_strings(file, "schema/templates", format_templates(schema.templates))
    hdf5.write_strings(file, "schema/tags", schema.tags)
    hdf5.write_strings(file, "schema/symbols", schema.symbols)
    for name, words in ("known", schema.known), ("listed", schema.listed):
        hdf5.write_strings(file, f"schema/{name}_words", words.words)
        hdf5.write(file, f"schema/{name}_counts", words.counts)
    file["schema"].attrs.update(task=np.bytes_(schema.task), width=schema.width)


def read_schema(file: h5py.File) -> Schema:
    strings = partial(hdf5.read_strings, file)

    def word_list(name: str) -> WordList:
        words = strings(f"schema/{name}_words")
        counts = hdf5.read(file, f"schema/{name}_counts", np.int64, len(words))
        return WordList(words, checks.not_negative(counts, f"schema/{name}_counts"))

    tags = tuple(strings("schema/tags"))
    task, width = file["schema"].attrs["task"].decode(), int(file["schema"].attrs["width"])
    if not (tags == BMES if task == "segment" else task == "tag" and 0 < len(tags) <= limits.TAGS):
        raise ValueError("its task or tags are impossible")
    if width < 1 or (task == "segment" and width > 1):
        raise ValueError("its number of columns is impossible")
    lines = enumerate(strings("schema/templates"), 1)
    templates = parse_templates(lines, "its templates", column_namer(task, width))
    known, listed = word_list("known"), word_list("listed")
    if " ".join(known.words).split() != known.words or len(set(known.words)) < len(known.words):
        raise ValueError("a known word is empty, repeated or holds whitespace")
    return Schema(task, templates, tags, known, listed, width, strings("schema/symbols"))
