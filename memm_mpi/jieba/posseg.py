"""jieba's part-of-speech functions over the stock model: `import memm_mpi.jieba.posseg as pseg`."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import starmap

from memm_mpi.jieba.shared import SPACE, as_text, parts_of, segmenter

__all__ = ["cut", "lcut", "pair"]


@dataclass(repr=False)
class pair:
    """A word and its tag. It unpacks as the two, prints as `word/flag`, and sorts by word."""

    word: str
    flag: str

    def __iter__(self) -> Iterator[str]:
        return iter((self.word, self.flag))

    def __lt__(self, other: "pair") -> bool:
        return self.word < other.word

    def __hash__(self) -> int:
        return hash(self.word)  # So that a pair in a set may change its flag.

    def __str__(self) -> str:
        return f"{self.word}/{self.flag}"

    def __repr__(self) -> str:
        return f"pair({self.word!r}, {self.flag!r})"

    def encode(self, encoding: str) -> bytes:
        return str(self).encode(encoding)


def cut(sentence: str | bytes, HMM: bool = True, use_paddle: bool = False) -> Iterator[pair]:
    """The tokens of `memm_mpi.jieba.cut`, each with its part of speech."""
    yield from lcut(sentence)


def lcut(sentence: str | bytes, HMM: bool = True, use_paddle: bool = False) -> list[pair]:
    """`cut`, as a list."""
    text = as_text(sentence)
    tagged = segmenter().tag(text)
    if not SPACE.search(text):
        return list(starmap(pair, tagged))
    return [pair(part, tag) for token, tag in tagged for part in parts_of(token)]
