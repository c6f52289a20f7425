"""HDF5's Fletcher-32 checksum. The library's own loop takes as long as the write that follows."""

import numpy as np

from memm_mpi.arrays import U8, U16, U64
from memm_mpi.kernels import kernel

_MODULUS = 2**16 - 1


def fletcher32(data: U8) -> int:
    """Of an even number of bytes, at most 32 MB. An odd byte counts as if a zero followed."""
    words, sums = data.view("<u2"), np.zeros(2, np.uint64)
    _sum_words(words, sums)
    plain, by_index = sums.tolist()
    return _reduced(len(words) * plain - by_index) << 16 | _reduced(plain)


def _reduced(total: int) -> int:
    """HDF5 reads words high byte first, and to swap the bytes is to multiply by 256."""
    return (256 * total - 1) % _MODULUS + 1 if total else 0


@kernel
def _sum_words(words: U16, sums: U64) -> None:
    plain = by_index = np.uint64(0)
    for i in range(len(words)):
        plain += np.uint64(words[i])
        by_index += np.uint64(np.uint32(i)) * np.uint64(words[i])
    sums[0], sums[1] = plain, by_index
