"""Corpus files cut into blocks of whole sentences, cheaply enough for one rank to feed the rest."""

import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

from memm_mpi.corpus.block import FORMS, Block
from memm_mpi.corpus.detect import (
    OPENING_CHARACTERS,
    describe,
    is_raw_text,
    missaved_columns,
    opening_lines,
)
from memm_mpi.corpus.segmented import Segmented, parse_segmented
from memm_mpi.corpus.tagged import Tagged, parse_tagged
from memm_mpi.corpus.text import Source, name_of, read_text
from memm_mpi.errors import InputError

_LINE_END = re.compile("\n")
_BLANK_LINE = re.compile(r"^[^\S\n]*\n", re.MULTILINE)


class CorpusReader:
    """Reads files once, in order. `files` then holds each one's name, form and checksum.

    Raw text is refused unless `form` is given or `allow_raw_text` is set.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        *,
        task: str = "segment",
        form: str | None = None,
        encoding: str = "utf-8",
        allow_raw_text: bool = False,
    ) -> None:
        if task not in ("segment", "tag"):
            raise InputError(f"unknown task {task!r}; choose segment or tag")
        if form is not None and form not in FORMS:
            raise InputError(f"unknown corpus format {form!r}; choose from {', '.join(FORMS)}")
        if not sources:
            raise InputError("no corpus files were given")
        self.sources, self.task, self.form, self.encoding = sources, task, form, encoding
        self.allow_raw_text = allow_raw_text or form is not None
        self.files: list[dict[str, str]] = []

    def blocks(self, size: Callable[[], int] = lambda: 1 << 18) -> Iterator[Block]:
        """Blocks that each end with the sentence that brings them to `size()` characters."""
        self.files = []
        first: Block | None = None
        for source in self.sources:
            digest = hashlib.sha256()
            pieces = _checksummed(read_text(source, self.encoding), digest.update)
            line, opening = _read_opening(pieces)
            layout = self._describe(name_of(source), opening)
            first = first or layout
            if self.task == "tag":
                _require_same_width(first, layout, line)
            sentence_end = _BLANK_LINE if layout.form in ("conllu", "columns") else _LINE_END
            for text in _cut(chain([opening], pieces), sentence_end, size):
                if text.strip():
                    yield replace(layout, first_line=line, text=text)
                line += text.count("\n")
            self.files.append(
                {"name": layout.source, "form": layout.form, "sha256": digest.hexdigest()}
            )

    def _describe(self, name: str, opening: str) -> Block:
        lines = opening_lines(opening)
        if not lines or (self.form == "conllu" and all(line[0] == "#" for line in lines)):
            raise InputError(f"{name}: no sentences in it")
        if self.form is None and (cause := missaved_columns(lines)):
            raise InputError(f"{name}: looks like a column file with {cause}, or give --format")
        layout = describe(name, lines, self.task, self.form)
        if layout.form == "words" and self.task == "tag":
            raise InputError(
                f"{name}: no tags found; --task tag reads column files, word/POS and CoNLL-U"
            )
        if layout.form == "words" and not self.allow_raw_text and is_raw_text(lines):
            raise InputError(
                f"{name}: looks like raw, unsegmented text, as its words are as long as clauses; "
                "put spaces between the words, or give --format words if they are there"
            )
        return layout


def read_segmented(
    sources: Sequence[Source], *, form: str | None = None, encoding: str = "utf-8"
) -> Iterator[Segmented]:
    return map(parse_segmented, CorpusReader(sources, form=form, encoding=encoding).blocks())


def read_tagged(
    sources: Sequence[Source], *, form: str | None = None, encoding: str = "utf-8"
) -> Iterator[Tagged]:
    reader = CorpusReader(sources, task="tag", form=form, encoding=encoding)
    return map(parse_tagged, reader.blocks())


def _checksummed(
    pieces: Iterator[tuple[int, str]], update: Callable[[bytes], None]
) -> Iterator[str]:
    for _, piece in pieces:
        update(piece.encode("utf-8", "surrogatepass"))
        yield piece


def _read_opening(pieces: Iterator[str]) -> tuple[int, str]:
    """The number of the first line that is not blank, and enough from there to tell the form."""
    line, opening = 1, ""
    for piece in pieces:
        if not opening:
            blank_lines = piece.rfind("\n", 0, len(piece) - len(piece.lstrip())) + 1
            line += piece.count("\n", 0, blank_lines)
            piece = piece[blank_lines:]
        opening += piece
        if len(opening) >= OPENING_CHARACTERS:
            break
    return line, opening


def _require_same_width(first: Block, other: Block, line: int) -> None:
    expected, found = (block.width if block.form == "columns" else 2 for block in (first, other))
    if found != expected:
        raise other.error(line, f"{found} columns where {first.source} has {expected}")


def _cut(
    pieces: Iterator[str], sentence_end: re.Pattern[str], size: Callable[[], int]
) -> Iterator[str]:
    held: list[str] = []
    missing = size()
    try:
        for piece in pieces:
            start = 0
            while end := sentence_end.search(piece, start + max(missing - 1, 0)):
                yield "".join([*held, piece[start : end.end()]])
                held, start, missing = [], end.end(), size()
            held.append(piece[start:])
            missing -= len(piece) - start
    except InputError:
        # A fault in the sentences before this one comes first, wherever blocks were cut.
        text = "".join(held)
        yield text[: max((end.end() for end in sentence_end.finditer(text)), default=0)]
        raise
    yield "".join(held)
