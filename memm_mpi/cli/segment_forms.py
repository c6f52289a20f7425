"""The forms in which `segment` answers a piece of its input."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from memm_mpi import limits
from memm_mpi.cli.pieces import Piece
from memm_mpi.cli.records import read_field, with_fields
from memm_mpi.cli.rendering import json_line
from memm_mpi.decoding.decoders import TextDecoder
from memm_mpi.errors import InputError

_BULKY = 1 << 21  # Characters, counted once for each cut.


@dataclass(frozen=True)
class Form:
    segmenter: TextDecoder
    delimiter: str
    to: str
    field: str | None
    pos: bool
    search: bool
    nbest: int | None

    def render(self, piece: Piece) -> Iterator[str]:
        """Lazily, since with `nbest` the output is up to a thousand times the input."""
        if self.field is not None:
            yield from self._records(piece, self.field)
        elif self.nbest:
            ranked = self._ranked_json if self.to == "jsonl" else self._ranked_lines
            for number, line in piece.numbered_lines():
                _check_length(line, self.nbest, piece.source, number)
                yield from ranked(line, self.nbest)
        elif self.to == "jsonl":
            yield from (json_line({"tokens": self._tokens(line)}) for line in piece.lines())
        elif self.pos:
            yield "".join(map(self._tagged_line, piece.lines()))
        elif self.search:
            yield from (self.delimiter.join(self._words(line)) + "\n" for line in piece.lines())
        else:
            yield self.segmenter.cut_lines(piece.text, self.delimiter)

    def is_bulky(self, piece: Piece) -> bool:
        return bool(self.nbest and self.nbest * len(piece.text) > _BULKY)

    def _words(self, text: str) -> list[str]:
        cut = self.segmenter.cut_for_search if self.search else self.segmenter.cut
        return [word for word in cut(text) if not word.isspace()]

    def _tags(self, text: str) -> list[str]:
        return [tag for _, tag in self.segmenter.tag_words(text)]

    def _tagged_line(self, line: str) -> str:
        return self.delimiter.join(map("/".join, self.segmenter.tag_words(line))) + "\n"

    def _tokens(self, text: str) -> list[dict[str, Any]]:
        tokens = [
            {"word": word, "start": start, "end": end, "probability": round(probability, 6)}
            for word, start, end, probability in self.segmenter.scored_tokens(text, self.search)
        ]
        if self.pos:
            for token, (_, tag) in zip(tokens, self.segmenter.tag(text), strict=True):
                token["tag"] = tag
        return tokens

    def _records(self, piece: Piece, field: str) -> Iterator[str]:
        answers: dict[str, Callable[[str], Any]] = {"words": self._words}
        if self.pos:
            answers["tags"] = self._tags
        if self.to == "jsonl":
            answers["tokens"] = self._tokens
        for number, line in piece.numbered_lines():
            if not line.strip():
                yield "\n"
                continue
            text = read_field(line, field, piece.source, number, answers)
            added = {key: None if text is None else answer(text) for key, answer in answers.items()}
            yield with_fields(line, added)

    def _ranked_lines(self, line: str, nbest: int) -> Iterator[str]:
        for tokens, probability in self.segmenter.iter_nbest(line, nbest):
            words = (token for token in tokens if not token.isspace())
            yield f"{probability:.6g}\t{self.delimiter.join(words)}\n"
        yield "\n"

    def _ranked_json(self, line: str, nbest: int) -> Iterator[str]:
        """One JSON object, in parts."""
        closing = "]}\n"
        yield json_line({"tokens": self._tokens(line), "nbest": []}).removesuffix(closing)
        for rank, (words, probability) in enumerate(self.segmenter.iter_nbest(line, nbest)):
            separator = ", " if rank else ""
            yield separator + json_line({"words": words, "probability": probability}).rstrip("\n")
        yield closing


def _check_length(line: str, nbest: int, source: str, number: int) -> None:
    longest = limits.NBEST_CHARACTERS // nbest
    if len(line) > longest:
        cause = f"with --nbest {nbest} a line may have at most {longest:,} characters"
        raise InputError.at(source, number, cause)
