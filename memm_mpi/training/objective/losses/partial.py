"""Partial labels, whose likelihood is that of all paths that agree with them (Tsuboi et al. 2008).

A label allows one tag, all but a few, or all: see `UNKNOWN`.
"""

from memm_mpi.arrays import U16, F32x2, signed
from memm_mpi.corpus.labels import UNKNOWN
from memm_mpi.corpus.segmented import B, E, M
from memm_mpi.features.padding import NO_TAG
from memm_mpi.kernels import inline

_BITS = UNKNOWN.bit_length() - 1  # Those below `UNKNOWN`, each of which rules out a tag.
_RULED_OUT = -1e30  # Finite, so that zero times it is zero.
# That a sentence starts and ends at a boundary is true of any text, and so is no label.
_BEGINS, _ENDS = UNKNOWN | 1 << M | 1 << E, UNKNOWN | 1 << B | 1 << M


@inline
def constrain(scores: F32x2, gold: U16, margin: float, constrained: F32x2, tags: int) -> None:
    """Lower the allowed tags' scores by `margin`, and copy only those into `constrained`.

    A sentence with no known label becomes padding in `gold`.
    """
    _drop_unlabelled_sentences(gold, len(scores))
    for i in range(len(scores)):
        if gold[i] == NO_TAG:
            continue
        for tag in range(tags):
            if _allows(signed(gold[i]), tag):
                scores[i, tag] -= margin
                constrained[i, tag] = scores[i, tag]
            else:
                constrained[i, tag] = _RULED_OUT


@inline
def keep_only_outline(gold: U16, size: int) -> None:
    """Leave `gold` saying only where the sentences are, which is all that the sums need."""
    for i in range(size):
        if gold[i] != NO_TAG:
            gold[i] = UNKNOWN


@inline
def _drop_unlabelled_sentences(gold: U16, size: int) -> None:
    start, is_labelled = 0, False
    for i in range(size + 1):
        if gold[i] != NO_TAG:
            is_first, is_last = i == start, gold[i + 1] == NO_TAG
            is_given = (is_first and gold[i] == _BEGINS) or (is_last and gold[i] == _ENDS)
            is_labelled = is_labelled or not (is_given or gold[i] == UNKNOWN)
            continue
        if not is_labelled:
            for token in range(start, i):
                gold[token] = NO_TAG
        start, is_labelled = i + 1, False


@inline
def _allows(label: int, tag: int) -> bool:
    if label < UNKNOWN:
        return label == tag
    return tag >= _BITS or label >> tag & 1 == 0
