"""The symbols of tokens, worked out once for each distinct token."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from struct import Struct

from memm_mpi.features.padding import PAD

UNSEEN = PAD - 1
# What is remembered: enough for the words of a language, and so that memory stays bounded.
_MOST_TOKENS, _LONGEST_TOKEN = 1 << 17, 64

Spelling = Callable[[str], str]


class Spelled(dict[str, bytes]):
    """From a token of one input column to the symbols of its spellings, as packed uint32.

    A token that has been met costs one look-up, which runs no Python. Threads may share it.
    """

    def __init__(
        self, source: int, read: Spelling, spellings: Sequence[Spelling], numbers: Mapping[str, int]
    ) -> None:
        self.source, self.width = source, len(spellings)
        self._read, self._spellings, self._number = read, spellings, numbers.get
        self._pack = Struct(f"{self.width}I").pack

    def symbols(self, tokens: Iterable[str]) -> bytes:
        """(token, spelling)"""
        return b"".join(map(self.__getitem__, tokens))

    def __missing__(self, token: str) -> bytes:
        number, read = self._number, self._read(token)
        symbols = self._pack(*[number(spell(read), UNSEEN) for spell in self._spellings])
        if len(self) >= _MOST_TOKENS:
            self.clear()
        if len(token) <= _LONGEST_TOKEN:
            self[token] = symbols
        return symbols
