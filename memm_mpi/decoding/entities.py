"""The spans that a chunk model finds, in rows or in running text."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from memm_mpi.corpus.schemes import is_chunk_tags
from memm_mpi.corpus.tagged import are_characters
from memm_mpi.decoding.row_check import known_tokens
from memm_mpi.errors import InputError
from memm_mpi.lattice.sentence import Lattice
from memm_mpi.lattice.spans import exact_span_probabilities
from memm_mpi.model import Model

# A lattice takes kilobytes for each character, so a very long line is tagged in stretches.
_LONGEST = 20_000
_IN_LINE = "[^\t-\r\x1c-\x1e\x85\u2028\u2029]"
_STRETCH = re.compile(
    rf"{_IN_LINE}{{1,{_LONGEST}}}+(?!{_IN_LINE})"
    rf"|{_IN_LINE}{{{_LONGEST // 2},{_LONGEST - 1}}}[。！？；!?;]"
    rf"|{_IN_LINE}{{{_LONGEST}}}"
)


class Span(NamedTuple):
    """An entity or other chunk. `start` and `end` are the bounds of a slice."""

    text: str
    type: str
    start: int
    end: int
    probability: float


class SpanFinder:
    def __init__(self, model: Model) -> None:
        self._model, self._labels = model, model.schema.labels

    def in_tokens(self, tokens: Sequence[str], lattice: Lattice) -> list[Span]:
        self._require_chunks()
        if not tokens:
            return []
        spans = self._labels.spans(lattice.best_paths()[0])
        chances = exact_span_probabilities(lattice, self._labels, spans)
        found = zip(*(each.tolist() for each in (*spans, chances)), strict=True)
        separator = "" if self._is_of_characters else " "
        return [
            Span(separator.join(tokens[start:end]), self._labels.types[kind], start, end, chance)
            for start, end, kind, chance in found
        ]

    def in_text(self, text: str, lattice_of: Callable[[list[str]], Lattice]) -> Iterator[Span]:
        """Spaces are passed over unless the model was trained with them, as few are."""
        if not isinstance(text, str):
            raise TypeError(f"entities takes a str, not {type(text).__name__}")
        self._require_characters()
        for stretch in _STRETCH.finditer(text):
            chars = enumerate(stretch[0], stretch.start())
            offsets = [at for at, char in chars if not char.isspace() or char in self._spaces]
            tokens = [text[at] for at in offsets]
            for span in self.in_tokens(tokens, lattice_of(tokens)):
                if solid := [at for at in offsets[span.start : span.end] if text[at].strip()]:
                    start, end = solid[0], solid[-1] + 1
                    yield Span(text[start:end], span.type, start, end, span.probability)

    def _require_chunks(self) -> None:
        if not self._marks_chunks:
            tags = ", ".join(self._labels.names[:5])
            raise InputError(
                f"this model's tags ({tags}) do not mark entities or chunks, as B-LOC and I-LOC do"
            )

    def _require_characters(self) -> None:
        self._require_chunks()
        width = self._model.schema.columns.width
        if width > 1 or not self._is_of_characters:
            unit = f"rows of {width} columns" if width > 1 else "words"
            raise InputError(
                f"this model was trained on {unit}, and raw text needs one trained on characters"
                " alone: give it rows, with `memm-mpi tag` or Tagger.spans"
            )

    @cached_property
    def _marks_chunks(self) -> bool:
        # Training forbids some transitions only where it has found a scheme.
        return is_chunk_tags(self._labels.names) or not self._model.transitions.legal.all()

    @cached_property
    def _is_of_characters(self) -> bool:
        return are_characters(known_tokens(self._model))

    @cached_property
    def _spaces(self) -> set[str]:
        return set(filter(str.isspace, known_tokens(self._model)))
