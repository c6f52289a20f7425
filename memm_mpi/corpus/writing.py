"""Segmented sentences back to text."""

import re
from collections.abc import Iterable

import numpy as np

from memm_mpi.arrays import to_codes, to_text
from memm_mpi.corpus.segmented import BMES, Segmented
from memm_mpi.errors import InputError

# A space must stay where the segmenter's rules would otherwise forbid the cut.
_NEEDLESS_SPACE = re.compile(
    r"""[ ](?!
        (?<=[A-Za-z0-9][ ]) [A-Za-z0-9]            # Blue|Fern
      | (?<=[0-9][ ]) \.[ ]?[0-9]                  # 3|.5 and 3|. 5
      | (?: (?<=[0-9]\.[ ]) | (?<=[0-9][ ]\.[ ]) ) [0-9]   # 3.|5 and 3 .|5
    )""",
    re.VERBOSE,
)


def join_words(words: Iterable[str]) -> str:
    """A sentence's raw text, with a space only where ASCII words or numbers would merge."""
    return _NEEDLESS_SPACE.sub("", " ".join(words))


def render(part: Segmented, to: str) -> str:
    """Whole lines of `columns`, `words` or raw `text`."""
    if to == "columns":
        return _render_columns(part)
    if to not in ("words", "text"):
        raise InputError(f"cannot convert to {to!r}; choose columns, words or text")
    join = "  ".join if to == "words" else join_words
    return "".join(join(words) + "\n" for words in part.sentences())


def _render_columns(part: Segmented) -> str:
    rows = np.tile(to_codes("?\t?\n"), (len(part.codes), 1))
    rows[:, 0] = part.codes
    rows[:, 2] = to_codes("".join(BMES))[part.tags]
    return to_text(np.insert(rows.ravel(), 4 * np.cumsum(part.lengths), ord("\n")))
