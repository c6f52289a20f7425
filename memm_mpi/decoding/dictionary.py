"""A user's words, and where they occur in a text."""

from enum import Enum
from typing import Any, NamedTuple


class Use(Enum):
    SOFT = "soft"  # Likelier to be one word.
    FORCED = "forced"  # Always one word.
    NEVER = "never"  # Never one word.


class Matches(NamedTuple):
    forced: list[tuple[int, int]]  # They do not overlap.
    weighted: list[tuple[int, int, Use]]


class Dictionary:
    """A trie of plain dicts, which other threads can read while a word is being added."""

    def __init__(self) -> None:
        self.entries: dict[str, Use] = {}
        self._root: dict[str, Any] = {}

    def add(self, word: str, use: Use) -> None:
        self.entries[word] = use
        self._node(word)[""] = use  # No character is empty, so this can mark a word's end.

    def remove(self, word: str) -> None:
        if self.entries.pop(word, None):
            self._node(word)[""] = None

    def _node(self, word: str) -> dict[str, Any]:
        node = self._root
        for char in word:
            node = node.setdefault(char, {})
        return node

    def find(self, text: str) -> Matches:
        """Of forced words that overlap, the leftmost wins, and then the longest."""
        matches, root, size = Matches([], []), self._root, len(text)
        for start in [at for at, char in enumerate(text) if char in root]:
            node, stop = root, start
            while stop < size and (child := node.get(text[stop])):
                node, stop = child, stop + 1
                if use := node.get(""):
                    self._note(start, stop, use, matches)
        return matches

    @staticmethod
    def _note(start: int, stop: int, use: Use, matches: Matches) -> None:
        forced = matches.forced
        if use is not Use.FORCED:
            matches.weighted.append((start, stop, use))
        elif forced and forced[-1][0] == start:
            forced[-1] = start, stop
        elif not forced or forced[-1][1] <= start:
            forced.append((start, stop))
