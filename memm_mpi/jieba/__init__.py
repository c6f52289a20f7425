"""jieba's functions over the stock model: `import memm_mpi.jieba as jieba`.

Names, arguments and return types are jieba's. `HMM` and `use_paddle` choose among its models, and
have no effect here. docs/jieba.md lists all that differs.
"""

import logging
from collections.abc import Iterable, Iterator
from os import PathLike
from typing import IO

from memm_mpi.errors import InputError
from memm_mpi.jieba import posseg as posseg
from memm_mpi.jieba.shared import SPACE as _SPACE
from memm_mpi.jieba.shared import as_text as _text
from memm_mpi.jieba.shared import parts_of as _parts_of
from memm_mpi.jieba.shared import segmenter as _segmenter

__all__ = [
    "add_word",
    "cut",
    "cut_for_search",
    "del_word",
    "initialize",
    "lcut",
    "lcut_for_search",
    "load_userdict",
    "setLogLevel",
    "suggest_freq",
    "tokenize",
]


def initialize(dictionary: str | PathLike[str] | None = None) -> None:
    """Load the model now rather than on first use, and add the words of `dictionary`."""
    segmenter = _segmenter()
    if dictionary:
        segmenter.load_userdict(dictionary)


def cut(
    sentence: str | bytes, cut_all: bool = False, HMM: bool = True, use_paddle: bool = False
) -> Iterator[str]:
    """The tokens, which join back to `sentence`. With `cut_all`, those of `cut_for_search`."""
    yield from lcut(sentence, cut_all)


def lcut(
    sentence: str | bytes, cut_all: bool = False, HMM: bool = True, use_paddle: bool = False
) -> list[str]:
    """`cut`, as a list."""
    text = _text(sentence)
    tokens = _segmenter().cut_for_search(text) if cut_all else _segmenter().cut(text)
    if not _SPACE.search(text):
        return tokens
    return [part for token in tokens for part in _parts_of(token)]


def cut_for_search(sentence: str | bytes, HMM: bool = True) -> Iterator[str]:
    """The tokens, and the other words that a query might ask for."""
    return cut(sentence, cut_all=True)


def lcut_for_search(sentence: str | bytes, HMM: bool = True) -> list[str]:
    """`cut_for_search`, as a list."""
    return lcut(sentence, cut_all=True)


def tokenize(
    unicode_sentence: str, mode: str = "default", HMM: bool = True
) -> Iterator[tuple[str, int, int]]:
    """Each token as (word, start, end). As in jieba, any mode but "default" means "search"."""
    if not isinstance(unicode_sentence, str):
        raise InputError(f"tokenize takes a str, not {type(unicode_sentence).__name__}")
    mode = "default" if mode == "default" else "search"
    for word, start, end in _segmenter().tokenize(unicode_sentence, mode=mode):
        if word.isspace():
            for space in _SPACE.finditer(unicode_sentence, start, end):
                yield space[0], space.start(), space.end()
        else:
            yield word, start, end


def load_userdict(f: str | PathLike[str] | IO[str] | IO[bytes] | Iterable[str]) -> None:
    """Add the words of a dictionary: a path, an open file or its lines."""
    _segmenter().load_userdict(f)


def add_word(word: str | bytes, freq: int | None = None, tag: str | None = None) -> None:
    """Favour `word`, or with a `freq` of 0 never give it as one token."""
    # Programs pass every line of a file, and jieba lets the blank ones by.
    if text := _text(word).strip():
        _segmenter().add_word(text, freq, tag)


def del_word(word: str | bytes) -> None:
    """Never give `word` as one token."""
    add_word(word, 0)


def suggest_freq(segment: str | Iterable[str | bytes], tune: bool = False) -> int:
    """The `freq` with which `add_word` joins a word (1), or parts a sequence of words (0).

    With `tune`, that call is made.
    """
    parts = [segment] if isinstance(segment, str) else [_text(part) for part in segment]
    freq = 1 if len(parts) == 1 else 0
    if tune:
        add_word("".join(parts), freq)
    return freq


def setLogLevel(log_level: int | str) -> None:
    """Set the level of the logger `memm_mpi`, which reports the building of the stock model."""
    logging.getLogger("memm_mpi").setLevel(log_level)
