"""Finding the entries of a list among a sentence's tokens."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product

from memm_mpi.limits import GAZETTEER_ENTRY_LENGTH

NAMES = ("listed.begin", "listed.end", "listed.length", "listed.tag")

_LENGTH_CAP = 6
_NONE, _UNTYPED = "O", "listed"
_ROLES = "BMES"


class Gazetteer:
    """An entry matches a run of whole tokens that spells it, whatever spaces either has."""

    def __init__(self, entries: Iterable[tuple[str, Iterable[str]]]) -> None:
        """Each entry is its text and its types."""
        pooled: dict[str, set[str]] = {}
        for text, types in entries:
            pooled.setdefault("".join(text.split()), set()).update(types)
        self._types = {text: "+".join(sorted(types)) or _UNTYPED for text, types in pooled.items()}
        self._prefixes = {text[:size] for text in pooled for size in range(1, len(text) + 1)}

    def symbols(self) -> set[str]:
        """All that `columns` can give."""
        lengths = [*map(str, range(1, _LENGTH_CAP + 1))]
        typed = product([*_ROLES, *lengths], set(self._types.values()))
        return {_NONE, *lengths, *map("-".join, typed)}

    def columns(self, tokens: Sequence[str]) -> list[list[str]]:
        """Those of `NAMES`, for one sentence whose tokens hold no spaces.

        `begin` and `end` describe the longest entry that does so at each token. The others
        describe the cover that takes the longest entry from left to right.
        """
        begins, ends, lengths, tags = columns = [[_NONE] * len(tokens) for _ in NAMES]
        covered = 0
        for start, token in enumerate(tokens):
            if token not in self._prefixes:
                continue
            size, kind = 0, ""
            for size, kind in self._matches(tokens, start):
                begins[start] = f"{min(size, _LENGTH_CAP)}-{kind}"
                if ends[start + size - 1] == _NONE:
                    ends[start + size - 1] = begins[start]
            if size and start >= covered:
                covered = start + size
                roles = "S" if size == 1 else "B" + "M" * (size - 2) + "E"
                tags[start:covered] = [f"{role}-{kind}" for role in roles]
                lengths[start:covered] = [str(min(size, _LENGTH_CAP))] * size
        return columns

    def _matches(self, tokens: Sequence[str], start: int) -> Iterator[tuple[int, str]]:
        """The number of tokens and the type of each entry at `start`, from the shortest."""
        text = ""
        for size, token in enumerate(tokens[start : start + GAZETTEER_ENTRY_LENGTH], 1):
            text += token
            if text not in self._prefixes:
                return
            if token and text in self._types:
                yield size, self._types[text]
