"""Holding part of a corpus out."""

import numpy as np

from memm_mpi.corpus.shard import Piece, Shard
from memm_mpi.errors import InputError
from memm_mpi.spool import Scratch

_STRETCHES = 10


def hold_out(shard: Shard, fraction: float, scratch: Scratch) -> tuple[Shard, Shard]:
    """The rest, and the end of each tenth of the corpus: whole passages, yet from all parts of it.

    The shard is used up, and the sentences of both are numbered afresh.
    """
    held_count = round(fraction * shard.total)
    if not 0 < held_count < shard.total:
        raise InputError(f"--dev-fraction {fraction} cannot split {shard.total} sentences")
    kept = Shard(scratch.spool(), shard.total - held_count)
    held = Shard(scratch.spool(), held_count)
    edges = np.arange(_STRETCHES + 1)
    held_before, kept_before = held.total * edges // _STRETCHES, kept.total * edges // _STRETCHES

    for sentences, ids in shard.drain():
        stretch = np.searchsorted(held_before + kept_before, ids, "right") - 1
        id_if_kept = ids - held_before[stretch]
        id_if_held = ids - kept_before[stretch + 1]
        is_held = id_if_kept >= kept_before[stretch + 1]
        kept.append(Piece(sentences, id_if_kept).select(~is_held))
        held.append(Piece(sentences, id_if_held).select(is_held))
    return kept, held
