"""The time of an iteration on N ranks, foretold from a run on one."""

import math
from pathlib import Path
from typing import NamedTuple

from benchmarks.large_corpus import weights_held
from benchmarks.memory_traffic import FLOAT
from benchmarks.ours import Trained

FORMULA = (
    "An iteration takes objective / N + optimiser / owners + bytes / bandwidth + messages ×"
    " latency. With `root` there is one owner, and the vector is reduced, then broadcast, each at"
    " 2(N-1)/N times its bytes and 1 + log₂N messages. With `sharded` there are N owners; a rank"
    " sends the gradients that it borrows and the weights that it lends, counted by dealing the"
    " corpus N ways, in 2(N-1) messages. Both add four small collectives of log₂N messages."
    " Each rank has a core and a link of its own, and the load is even."
)
_SMALL_COLLECTIVES = 4  # A barrier, the objective, and the sums of the optimiser's two passes.


class Link(NamedTuple):
    name: str
    bandwidth: float  # Bytes a second, each way.
    latency: float


class Cost(NamedTuple):
    objective: float
    optimiser: float
    transfer: float
    latency: float


def dense_exchange(weights: int, ranks: int) -> float:
    """The bytes that each rank sends in an allreduce of the whole vector."""
    return 2 * (ranks - 1) / ranks * FLOAT * weights


def sharded_exchange(corpus: Path, ranks: int) -> float:
    """The mean bytes that a rank sends. Every copy of a row but its owner's travels both ways."""
    return 2 * FLOAT * (weights_held(corpus, ranks) - weights_held(corpus, 1)) / ranks


def predict(alone: Trained, corpus: Path, ranks: int, partition: str, link: Link) -> Cost:
    depth = math.ceil(math.log2(ranks))
    if partition == "root":
        owners, messages = 1, 2 * (1 + depth)
        sent = 2 * dense_exchange(alone.record["weights"], ranks)
    else:
        owners, messages, sent = ranks, 2 * (ranks - 1), sharded_exchange(corpus, ranks)
    return Cost(
        alone.phase("objective") / ranks,
        alone.phase("optimiser") / owners,
        sent / link.bandwidth,
        (messages + _SMALL_COLLECTIVES * depth) * link.latency,
    )
