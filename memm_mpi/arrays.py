"""Array types by element, and the few array idioms that every stage uses.

Kernels take their compiled signatures from these annotations.
"""

import codecs
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, Any]
U8: TypeAlias = np.ndarray[Any, np.dtype[np.uint8]]
U16: TypeAlias = np.ndarray[Any, np.dtype[np.uint16]]
U32: TypeAlias = np.ndarray[Any, np.dtype[np.uint32]]
U64: TypeAlias = np.ndarray[Any, np.dtype[np.uint64]]
I64: TypeAlias = np.ndarray[Any, np.dtype[np.int64]]
F32: TypeAlias = np.ndarray[Any, np.dtype[np.float32]]
F64: TypeAlias = np.ndarray[Any, np.dtype[np.float64]]
U8x2: TypeAlias = np.ndarray[tuple[int, int], np.dtype[np.uint8]]
U16x2: TypeAlias = np.ndarray[tuple[int, int], np.dtype[np.uint16]]
U32x2: TypeAlias = np.ndarray[tuple[int, int], np.dtype[np.uint32]]
U64x2: TypeAlias = np.ndarray[tuple[int, int], np.dtype[np.uint64]]
I64x2: TypeAlias = np.ndarray[tuple[int, int], np.dtype[np.int64]]
F32x2: TypeAlias = np.ndarray[tuple[int, int], np.dtype[np.float32]]
F64x2: TypeAlias = np.ndarray[tuple[int, int], np.dtype[np.float64]]

CACHE_LINE = 64
_HUGE_PAGE = 2 << 20

# In a kernel `int` leaves an unsigned number unsigned, and sums of mixed kinds become floats.
signed: Callable[[Any], int] = np.int64  # type: ignore[assignment]


def to_codes(text: str) -> U32:
    """The code points of `text`, lone surrogates included, as a read-only array."""
    return np.frombuffer(codecs.utf_32_le_encode(text, "surrogatepass")[0], np.uint32)


def to_text(codes: U32) -> str:
    return codecs.utf_32_le_decode(np.ascontiguousarray(codes).data, "surrogatepass")[0]


def bounds_of(lengths: Array) -> I64:
    """Where consecutive runs of these lengths start, and where the last one stops."""
    bounds = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, dtype=np.int64, out=bounds[1:])
    return bounds


def expand_runs(starts: Array, lengths: Array) -> I64:
    """Every index in the runs `starts[i] : starts[i] + lengths[i]`, in order."""
    bounds = bounds_of(lengths)
    return np.repeat(starts - bounds[:-1], lengths) + np.arange(bounds[-1])


def aligned_zeros(size: int) -> F32:
    """Zeros that start on a cache line, so that a row of 16 weights occupies only one."""
    raw = np.zeros(size + CACHE_LINE // 4, np.float32)
    skip = -raw.ctypes.data % CACHE_LINE // 4
    return raw[skip : skip + size]


def on_huge_pages(array: Array) -> Array:
    """A copy for reading at random, where small pages would miss the TLB. Or `array`, if small.

    NumPy asks for huge pages only from 4 MB on, and gets none for an array's unaligned ends.
    """
    if array.nbytes < _HUGE_PAGE // 4:
        return array
    raw = np.empty(array.nbytes + 2 * _HUGE_PAGE, np.uint8)
    skip = -raw.ctypes.data % _HUGE_PAGE
    copy = raw[skip : skip + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy
