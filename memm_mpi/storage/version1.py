"""The order of tables and rows in files. It is frozen: never change it.

Files do not say which templates table N of a store has, or whose weight is where in a checkpoint.
Both follow from these functions, which are how the first release laid its memory out for speed.
Memory may now be laid out in any way. Later versions keep this order, so that one reader serves.
"""

from collections import Counter

import numpy as np

from memm_mpi.arrays import U64, Array
from memm_mpi.features.frozen_hash import frozen_extend
from memm_mpi.features.rows import Rows
from memm_mpi.features.templates import TemplateSet


def table_order(templates: TemplateSet) -> list[int]:
    """The file's tables, as indices into `templates.tables`.

    They go by first mention, except that those with a multiple of four templates come first.
    """
    sizes = Counter(template.shape for template in templates.templates)
    in_memory = [table.shape for table in templates.tables]
    return [in_memory.index(shape) for shape in sorted(sizes, key=lambda s: sizes[s] % 4 != 0)]


def row_keys(rows: Rows) -> U64:
    """Rows go by the bit length of their counts, falling, then by their hashes' top 56 bits."""
    keys: Array = np.zeros(len(rows), np.uint64)
    for symbols in rows["value"].T:
        keys = frozen_extend(keys, symbols)  # type: ignore[arg-type, assignment]
    rarity = (255 - np.frexp(rows["count"])[1]).astype(np.uint64)
    return rarity << 56 | keys >> 8
