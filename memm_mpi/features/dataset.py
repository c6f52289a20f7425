"""One rank's share of a corpus, ready to train on."""

from dataclasses import dataclass
from typing import Any

from memm_mpi.features.examples import Examples
from memm_mpi.features.schema import Schema


@dataclass
class Dataset:
    schema: Schema
    train: Examples
    dev: Examples | None
    # These describe the whole corpus, and are the same on every rank.
    origin: dict[str, Any]  # `files` and `dev_files` with their checksums, `sentences`, `tokens`
    options: dict[str, Any]  # The settings that shaped the features; a file by its checksum.
    unseen_tags: list[str]  # Those that only `dev` has. They are numbered after the schema's.
