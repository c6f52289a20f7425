"""The columns of a sentence that is to be segmented. Training and decoding share this code."""

from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import F64, I64, U8, U32, I64x2, U32x2, bounds_of, signed
from memm_mpi.corpus import BMES
from memm_mpi.features.characters import CLASSES, fold_width
from memm_mpi.features.lexicon import FACTS, Lexicon, mark_words
from memm_mpi.features.padding import PAD, padded_bounds, padded_starts
from memm_mpi.features.template_files import BIAS
from memm_mpi.kernels import inline, kernel
from memm_mpi.threads import Threads

KNOWN, LISTED = "known.", "listed."  # The words of the training corpus, and of outside lists.
COLUMNS = ("char", "class", "repeat", BIAS, *(each + f for each in (KNOWN, LISTED) for f in FACTS))
_CHAR, _CLASS, _REPEAT, _BIAS, _KNOWN = range(5)
_LISTED = _KNOWN + len(FACTS)
NO_WORDS = -1  # As a sentence's fold, this leaves the word lists' columns as padding.


class Knowledge(NamedTuple):
    column_count: int  # The rest of `COLUMNS` is not read, and so not derived.
    classes: U8
    known: Lexicon
    listed: Lexicon


def column_name(name: str) -> str:
    if name == "c0":  # As CRF++ templates number it.
        return "char"
    if name not in COLUMNS:
        raise ValueError(f"segmentation has no column {name!r}, only {', '.join(COLUMNS)}")
    return name


def column_count(used: list[str]) -> int:
    last = max(map(COLUMNS.index, used))
    return next(count for count in (_KNOWN, _LISTED, len(COLUMNS)) if count > last)


def symbol_text(column: str, symbol: int) -> str:
    if column == "char":
        return chr(symbol)
    names = CLASSES if column == "class" else BMES if column.endswith(".tag") else ()
    return names[symbol] if symbol < len(names) else str(symbol)


def empty_columns(knowledge: Knowledge, size: int) -> U32x2:
    """All padding, until sentences are derived into it."""
    return np.full((knowledge.column_count, size), PAD, np.uint32)


@inline
def _derive_characters(knowledge: Knowledge, codes: U32, columns: U32x2, at: int) -> None:
    chars = columns[_CHAR, at : at + len(codes)]
    classes, repeats, bias = columns[_CLASS, at:], columns[_REPEAT, at:], columns[_BIAS, at:]
    previous = before_previous = PAD
    for i in range(len(codes)):
        char = fold_width(signed(codes[i]))
        chars[i], classes[i], bias[i] = char, knowledge.classes[np.uint64(char)], 1
        repeats[i] = (char == previous) + 2 * (char == before_previous)
        previous, before_previous = char, previous


@inline
def _derive_words(
    knowledge: Knowledge, fold: int, columns: U32x2, at: int, size: int, scratch: F64
) -> None:
    chars = columns[_CHAR, at : at + size]
    for first in range(_KNOWN, len(columns), _LISTED - _KNOWN):
        lexicon = knowledge.known if first == _KNOWN else knowledge.listed
        mark_words(lexicon, min(fold, len(lexicon.costs) - 1), chars, columns[first:], at, scratch)


@inline
def derive_sentence(
    knowledge: Knowledge, fold: int, codes: U32, columns: U32x2, at: int, scratch: F64
) -> None:
    """Fill `columns[:, at : at + len(codes)]`."""
    _derive_characters(knowledge, codes, columns, at)
    _derive_words(knowledge, fold, columns, at, len(codes), scratch)


def derive_columns(
    knowledge: Knowledge,
    codes: U32,
    lengths: I64,
    folds: I64,
    radius: int,
    threads: Threads,
    passages: I64 | None = None,
) -> U32x2:
    """Each of the `passages`, given by length, has a fold. By default they are the sentences."""
    passages = lengths if passages is None else passages
    bounds, starts = bounds_of(lengths), padded_starts(lengths, radius)
    columns = empty_columns(knowledge, padded_bounds(lengths, radius)[-1])
    offsets = bounds_of(passages)[:-1]
    passage_starts = offsets + radius * (2 * np.searchsorted(bounds, offsets, "right") - 1)

    def derive_characters(part: slice) -> None:
        sentences = np.column_stack([bounds[part], lengths[part], starts[part]])
        _derive_sentences(knowledge, codes, sentences, columns)

    def derive_words(part: slice) -> None:
        scratch = np.empty(passages[part].max(initial=0) + 1)
        spans = np.column_stack([passage_starts[part], passages[part], folds[part]])
        _derive_passages(knowledge, spans, columns, scratch)

    threads.map(derive_characters, threads.split(lengths))
    threads.map(derive_words, threads.split(passages))
    return columns


@kernel
def _derive_sentences(knowledge: Knowledge, codes: U32, sentences: I64x2, columns: U32x2) -> None:
    for i in range(len(sentences)):
        first, length, at = sentences[i, 0], sentences[i, 1], sentences[i, 2]
        _derive_characters(knowledge, codes[first : first + length], columns, at)


@kernel
def _derive_passages(knowledge: Knowledge, passages: I64x2, columns: U32x2, scratch: F64) -> None:
    for i in range(len(passages)):
        at, length, fold = passages[i, 0], passages[i, 1], passages[i, 2]
        if fold != NO_WORDS:
            _derive_words(knowledge, fold, columns, at, length, scratch)
