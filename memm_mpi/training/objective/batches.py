"""The corpus as batches, each an even sample of it that no layout of ranks or threads changes.

Runs of consecutive sentences, or stripes, are dealt to the batches in turn.
"""

from memm_mpi.arrays import I64
from memm_mpi.dataset import Origin

BATCHES = 16
_STRIPES = 64 * BATCHES
# In tokens. Long stripes let a batch skip most of a scratch file, and many keep all ranks at work.
_LONGEST_STRIPE = 1 << 18
_FEWEST_TOKENS = 1 << 17


def is_worth_batching(origin: Origin) -> bool:
    return origin.sentences >= _STRIPES and origin.tokens >= _FEWEST_TOKENS


def batch_of(sentence_ids: I64, origin: Origin) -> I64:
    if not is_worth_batching(origin):
        return 0 * sentence_ids
    stripes = max(_STRIPES, origin.tokens // _LONGEST_STRIPE)
    return sentence_ids // max(origin.sentences // stripes, 1) % BATCHES
