"""How a message reaches any rank through a few neighbours.

The ranks stand in a ring. The distance to the destination is written in a mixed radix, and each
hop covers one digit, lowest first, so any number of ranks will do. Routes to one rank that meet
stay together: they form a tree, in which sums can be taken on the way.
"""

from itertools import count
from typing import NamedTuple

from memm_mpi.arrays import I64, Array

# Every hop moves the bytes again, so a job takes as few as keep its messages within bounds.
MOST_DIRECT_RANKS = 8
MOST_RADIX = 16


class Hop(NamedTuple):
    stride: int
    radix: int

    @property
    def steps(self) -> range:
        """How far round the ring this hop's neighbours are."""
        return range(self.stride, self.stride * self.radix, self.stride)

    def digit(self, distances: I64) -> I64:
        """How many strides this hop takes of each distance."""
        return distances // self.stride % self.radix


def hops(ranks: int) -> list[Hop]:
    if ranks <= MOST_DIRECT_RANKS:
        return [Hop(1, ranks)]
    digits = next(digits for digits in count(2) if MOST_RADIX**digits >= ranks)
    found, stride = [], 1
    for left in range(digits, 0, -1):
        radix = next(radix for radix in count(1) if stride * radix**left >= ranks)
        found.append(Hop(stride, radix))
        stride *= radix
    return found


def doubling_steps(ranks: int) -> list[int]:
    """How far round the ring each message of a collective goes: 1, 2, 4 and so on."""
    return [1 << power for power in range((ranks - 1).bit_length())]


def is_common(users: I64, ranks: int) -> Array:
    """Whether so many ranks use a row that all should hold it, and it travel by collectives."""
    return (4 * users >= 3 * ranks) & (ranks > MOST_DIRECT_RANKS)


def most_messages(ranks: int) -> int:
    """The most that a rank sends in a sharded iteration, of gradients and of weights."""
    routed = sum(len(hop.steps) for hop in hops(ranks))
    collective = len(doubling_steps(ranks)) if ranks > MOST_DIRECT_RANKS else 0
    return 2 * (routed + collective)
