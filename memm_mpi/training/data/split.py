"""Holding part of a corpus out."""

import numpy as np

from memm_mpi.corpus.shard import Shard
from memm_mpi.errors import InputError

_STRETCHES = 10


def hold_out(shard: Shard, fraction: float) -> tuple[Shard, Shard]:
    """The rest, and the end of each tenth of the corpus: whole passages, yet from all parts of it.

    The sentences of both are numbered afresh.
    """
    held, ids = round(fraction * shard.total), shard.sentence_ids
    if not 0 < held < shard.total:
        raise InputError(f"--dev-fraction {fraction} cannot split {shard.total} sentences")
    edges = np.arange(_STRETCHES + 1)
    held_before = held * edges // _STRETCHES
    kept_before = (shard.total - held) * edges // _STRETCHES
    stretch = np.searchsorted(held_before + kept_before, ids, "right") - 1

    id_if_kept = ids - held_before[stretch]
    id_if_held = ids - kept_before[stretch + 1]
    is_held = id_if_kept >= kept_before[stretch + 1]
    kept = Shard(shard.sentences, id_if_kept, shard.total - held).select(~is_held)
    return kept, Shard(shard.sentences, id_if_held, held).select(is_held)
