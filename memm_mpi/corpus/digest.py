"""A checksum of text that can be taken in parts, on different ranks, and then put together."""

import zlib
from dataclasses import dataclass
from functools import cache

# A CRC-32 is a polynomial over GF(2), whose constant term is the highest bit.
_ONE = 1 << 31
_MODULUS = 0xEDB88320


@dataclass
class Digest:
    """The CRC-32 of some bytes, and their number."""

    crc: int = 0
    size: int = 0

    def update(self, data: bytes) -> None:
        self.crc = zlib.crc32(data, self.crc)
        self.size += len(data)

    def __add__(self, later: "Digest") -> "Digest":
        """The digest of these bytes followed by the `later` ones."""
        crc = self.crc
        for bit in range(later.size.bit_length()):
            if later.size >> bit & 1:
                crc = _multiply(crc, _shift(bit))
        return Digest(crc ^ later.crc, self.size + later.size)

    def __str__(self) -> str:
        return f"{self.crc:08x}-{self.size}"


@cache
def _shift(bit: int) -> int:
    """The factor that carries a CRC past 2**bit bytes."""
    return _multiply(_shift(bit - 1), _shift(bit - 1)) if bit else _ONE >> 8


def _multiply(left: int, right: int) -> int:
    product = 0
    while left:
        if left & _ONE:
            product ^= right
        left = (left & ~_ONE) << 1
        right = (right >> 1) ^ (_MODULUS if right & 1 else 0)
    return product
