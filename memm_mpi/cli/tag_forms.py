"""The batches of sentences that `tag` reads, and the forms in which it answers them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from queue import Queue
from threading import Thread
from typing import Any, NamedTuple

from memm_mpi import Model, Tagger
from memm_mpi.cli.pieces import Piece
from memm_mpi.cli.rendering import json_line
from memm_mpi.corpus import name_of, read_token_rows
from memm_mpi.corpus.attribute_lines import read_items
from memm_mpi.corpus.rows import read_paragraphs
from memm_mpi.decoding.row_check import ROWS_CHECKED, warn_if_not_attributes, warn_if_running_text
from memm_mpi.errors import InputError

# Rows, counted once for each answer.
_BATCH = 1 << 13
_BULKY = 1 << 18

_SENTENCES_AHEAD = 256


class Sentence(NamedTuple):
    source: str
    first_line: int
    lines: list[str]
    rows: list[Any]  # One for each line.


class InputFile:
    def __init__(self, source: str, sentences: Iterator[tuple[int, list[str], list[Any]]]) -> None:
        self.name = name_of(source)
        self.opening: list[Any] = []  # Its first rows.
        self._sentences = sentences

    def singly(self) -> Iterator[list[Sentence]]:
        for number, lines, rows in self._sentences:
            self.opening += rows[: ROWS_CHECKED - len(self.opening)]
            yield [Sentence(self.name, number, lines, rows)]

    def in_batches(self, copies: int) -> Iterator[list[Sentence]]:
        """A batch takes only what has arrived, since the next sentence may not be typed yet."""
        arrived: Queue[list[Sentence] | Exception | None] = Queue(_SENTENCES_AHEAD)

        def read() -> None:
            try:
                for sentence in self.singly():
                    arrived.put(sentence)
                arrived.put(None)
            except Exception as error:
                arrived.put(error)

        Thread(target=read, daemon=True).start()
        batch: list[Sentence] = []
        rows = 0
        while isinstance(entry := arrived.get(), list):
            batch += entry
            rows += len(entry[0].rows)
            if arrived.empty() or rows * copies >= _BATCH:
                yield batch
                batch, rows = [], 0
        yield batch
        if entry:
            raise entry


@dataclass(frozen=True)
class TagForm:
    """Each row of a column file, with its tag appended."""

    tagger: Tagger
    nbest: int | None
    marginals: bool

    @staticmethod
    def read(source: str, encoding: str, model: Model) -> InputFile:
        width = model.schema.columns.width
        return InputFile(source, read_token_rows(source, encoding, (width, width + 1)))

    @staticmethod
    def warn_if_odd(file: InputFile, model: Model) -> None:
        warn_if_running_text(model, file.opening, file.name)

    def render(self, batch: list[Sentence]) -> Iterator[str]:
        for source, number, lines, rows in map(self._parsed, batch):
            try:
                yield from self._tagged(lines, rows) if rows else ()
            except InputError as error:
                raise InputError.at(source, number, str(error)) from None

    def is_bulky(self, batch: list[Sentence]) -> bool:
        return (self.nbest or 1) * sum(len(sentence.rows) for sentence in batch) > _BULKY

    def _parsed(self, sentence: Sentence) -> Sentence:
        return sentence

    def _tagged(self, lines: list[str], rows: list[Any]) -> Iterator[str]:
        tagger, nbest, marginals = self.tagger, self.nbest, self.marginals
        answers: Iterable[tuple[list[str], float]] = (
            tagger.iter_nbest(rows, nbest or 1) if nbest or marginals else [(tagger.tag(rows), 1.0)]
        )
        for rank, (tags, probability) in enumerate(answers):
            if nbest or marginals:
                yield f"# {rank} {probability:.6g}\n" if nbest else f"# {probability:.6g}\n"
            if marginals:
                each = zip(tags, tagger.probabilities(rows, tags), strict=True)
                tags = [f"{tag}/{p:.6f}" for tag, p in each]
            yield from self._written(lines, tags)
            yield "\n"

    def _written(self, lines: list[str], tags: list[str]) -> Iterator[str]:
        for line, tag in zip(lines, tags, strict=True):
            separator = "\t" if "\t" in line or " " not in line.strip() else " "
            yield f"{line.rstrip(' ' + separator)}{separator}{tag}\n"


class LabelForm(TagForm):
    """For ready-made attributes: the tags alone, as `crfsuite tag` writes them."""

    @staticmethod
    def read(source: str, encoding: str, model: Model) -> InputFile:
        """Its rows are still lines. Parsing is much of the work, so it is left to the ranks."""
        paragraphs = read_paragraphs(source, encoding)
        return InputFile(source, ((number, lines, lines) for number, lines in paragraphs))

    @staticmethod
    def warn_if_odd(file: InputFile, model: Model) -> None:
        warn_if_not_attributes(model, file.opening, file.name)

    def _parsed(self, sentence: Sentence) -> Sentence:
        source, first_line, lines, _ = sentence
        return sentence._replace(rows=read_items(source, first_line, lines))

    def _written(self, lines: list[str], tags: list[str]) -> Iterator[str]:
        yield "\n".join(tags) + "\n"


@dataclass(frozen=True)
class EntityForm:
    """A JSON object for each line of raw text."""

    tagger: Tagger

    def render(self, piece: Piece) -> Iterator[str]:
        for line in piece.lines():
            entities = [
                each._asdict() | {"probability": round(each.probability, 6)}
                for each in self.tagger.entities(line)
            ]
            yield json_line({"entities": entities})

    def is_bulky(self, piece: Piece) -> bool:
        return False
