"""What a resumed run must do as the first release did, for its checkpoint to fit.

A checkpoint holds weights, but no features. Those are extracted again, and must come out the same.
"""

import re
from pathlib import Path
from typing import NamedTuple

from memm_mpi.settings import Settings
from memm_mpi.storage.checkpoint_file import read_header

_SHA256 = re.compile("[0-9a-f]{64}")


class OldWays(NamedTuple):
    sentence_folds: bool = False
    sha256: bool = False  # To know the corpus by, which takes one reader for the whole of it.
    no_character_defaults: bool = False  # For a tagger with the default templates,
    no_margin: bool = False  # and likewise.


NEW_RUN = OldWays()


def old_ways_of(settings: Settings) -> OldWays:
    if not (settings.resume and settings.checkpoint and Path(settings.checkpoint).exists()):
        return NEW_RUN
    identity = read_header(settings.checkpoint)["identity"]
    templates = identity["templates"]
    return OldWays(
        sentence_folds="folds" not in identity,
        sha256=any(map(_SHA256.fullmatch, identity["corpus"])),
        no_character_defaults=not any(line.startswith("c0.classes") for line in templates),
        no_margin="margin = 0.0" in templates,
    )
