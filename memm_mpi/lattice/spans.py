"""The probability of a span, summed over all the taggings that mark it.

In IOB1, say, a span may open with either of two tags. And the tag after it has a say in
whether it ends.
"""

import math

import numpy as np

from memm_mpi.arrays import F64, I64, F64x2, I64x2
from memm_mpi.corpus.labels import LabelSet, Spans
from memm_mpi.kernels import inline, kernel
from memm_mpi.lattice.sentence import Lattice


def exact_span_probabilities(lattice: Lattice, labels: LabelSet, spans: Spans) -> F64:
    """For each span, the probability that one of its type starts and stops just there."""
    if not len(spans.starts):
        return np.zeros(0)
    emissions = lattice.scores.astype(np.float64) / lattice.temperature
    transitions = lattice.chain.transitions[:-1].astype(np.float64) / lattice.temperature
    within = np.where(labels.joins, transitions, -np.inf)
    across = np.where(labels.joins, -np.inf, transitions)
    forward, backward = lattice.sums
    log_sums, scratch = np.empty(len(spans.starts)), np.empty((2, len(labels)))
    bounds = np.column_stack(spans).astype(np.int64)
    _sum_spans(
        emissions,
        within,
        across,
        forward,
        np.ascontiguousarray(backward),
        labels.span_types,
        bounds,
        scratch,
        log_sums,
    )
    return lattice.share(log_sums)


@inline
def _log_add(a: float, b: float) -> float:
    top = max(a, b)
    return top if min(a, b) == -np.inf else top + math.log1p(math.exp(-abs(a - b)))


@inline
def _arrive(before: F64, transitions: F64x2, tag: int) -> float:
    total = -np.inf
    for previous in range(len(before)):
        total = _log_add(total, before[previous] + transitions[previous, tag])
    return total


@kernel
def _sum_spans(
    emissions: F64x2,
    within: F64x2,
    across: F64x2,
    forward: F64x2,
    backward: F64x2,
    types: I64,
    spans: I64x2,
    scratch: F64x2,
    log_sums: F64,
) -> None:
    """The forward recurrence along each span, over the tags of its type.

    A path enters and leaves by a transition `across` a span's edge, and between them takes only
    those `within` a span. `forward` and `backward` supply the rest of the sentence.
    """
    size, tags = emissions.shape
    for number in range(len(spans)):
        start, stop, kind = spans[number, 0], spans[number, 1], spans[number, 2]
        for i in range(start, stop):
            before, here = scratch[(i + 1) % 2], scratch[i % 2]
            for tag in range(tags):
                if types[tag] != kind:
                    here[tag] = -np.inf
                elif i == 0:
                    here[tag] = forward[0, tag]
                elif i == start:
                    here[tag] = _arrive(forward[i - 1], across, tag) + emissions[i, tag]
                else:
                    here[tag] = _arrive(before, within, tag) + emissions[i, tag]
        last, total = scratch[(stop - 1) % 2], -np.inf
        for tag in range(tags):
            if stop == size:
                total = _log_add(total, last[tag] + backward[stop - 1, tag])
            else:
                onward = emissions[stop, tag] + backward[stop, tag]
                total = _log_add(total, _arrive(last, across, tag) + onward)
        log_sums[number] = total
