"""Corpus files cut into blocks of whole sentences, cheaply enough for one rank to feed the rest."""

import hashlib
import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import NotRequired, TypedDict

from memm_mpi.corpus.block import Block, quote
from memm_mpi.corpus.digest import Digest
from memm_mpi.corpus.formats import FORMATS, detect_format, parse_segmented, parse_tagged
from memm_mpi.corpus.opening import OPENING_CHARACTERS, Opening, number_opening_lines, warn
from memm_mpi.corpus.segmented import Segmented
from memm_mpi.corpus.tagged import Tagged
from memm_mpi.corpus.text import Source, name_of, read_text
from memm_mpi.errors import InputError


class CorpusFile(TypedDict):
    name: str
    form: str  # Its format.
    sha256: str  # Empty if no one process read the whole file.
    digest: NotRequired[str]  # Sentences in memory, and the first release's files, have none.


class CorpusReader:
    """Reads files once, in order. `files` then holds each one's name, format and checksum.

    Raw text is refused unless `format` is given or `allow_raw_text` is set, and so are labels that
    are not known unless `allow_unknown` is. With the format `partial`, each file's own is still
    detected, so that whole and partial files mix.
    """

    def __init__(
        self,
        sources: Sequence[Source],
        *,
        needs_tags: bool = False,
        format: str | None = None,
        encoding: str = "utf-8",
        allow_raw_text: bool = False,
        allow_unknown: bool = False,
    ) -> None:
        if format is not None and format not in FORMATS:
            raise InputError(f"unknown corpus format {format!r}; choose from {', '.join(FORMATS)}")
        if not sources:
            raise InputError("no corpus files were given")
        self.sources, self.format, self.encoding = sources, format, encoding
        self.needs_tags, self.allow_raw_text = needs_tags, allow_raw_text
        self.allow_unknown = allow_unknown
        self.files: list[CorpusFile] = []
        self.tags: set[str] = set()  # Enough of those seen to tell whether there are two.

    def blocks(self, size: Callable[[], int] = lambda: 1 << 18) -> Iterator[Block]:
        """Blocks that each end with the sentence that brings them to `size()` characters."""
        self.files, self.tags = [], set()
        first: Block | None = None
        for source in self.sources:
            sha256, digest = hashlib.sha256(), Digest()
            pieces = checksummed(read_text(source, self.encoding), sha256.update, digest.update)
            line, text = _read_opening(pieces)
            opening = self._describe(name_of(source), line, text)
            first = first or opening
            self.require_same_width(first, opening)
            yield from self.cut(opening, chain([text], pieces), size, partial(warn, opening.source))
            self.files.append(describe_file(opening, digest, sha256.hexdigest()))
        self.warn_of_one_tag()

    # The steps of `blocks`, for ranks that each read a part of the files.

    def read_opening(self, source: Source) -> Block:
        pieces = (piece for _, piece in read_text(source, self.encoding))
        return self._describe(name_of(source), *_read_opening(pieces))

    def require_same_width(self, first: Block, other: Block) -> None:
        if self.needs_tags and other.width != first.width:
            cause = f"{other.width} columns where {first.source} has {first.width}"
            raise other.error(other.first_line, cause)

    def cut(
        self,
        opening: Block,
        pieces: Iterator[str],
        size: Callable[[], int],
        on_doubt: Callable[[int, str], None],
    ) -> Iterator[Block]:
        """Blocks of text that starts at `opening.first_line`. Only its first doubt is reported."""
        format, line, doubt = FORMATS[opening.format], opening.first_line, None
        for text in _cut(pieces, format.sentence_end, size):
            if text.strip():
                block = replace(opening, first_line=line, text=text)
                if not doubt and (doubt := format.find_doubt(block)):
                    on_doubt(*doubt)
                self._collect_two_tags(block)
                yield block
            line += text.count("\n")

    def warn_of_one_tag(self) -> None:
        if len(self.tags) == 1:
            names = ", ".join(map(name_of, self.sources))
            warnings.warn(f"{names}: every token has the tag {quote(*self.tags)}", stacklevel=2)

    def _collect_two_tags(self, block: Block) -> None:
        """Parse only until a second tag shows, which is nearly always in the opening lines."""
        parse = FORMATS[block.format].parse_with_tags
        if parse and self.needs_tags and len(self.tags) < 2:
            with suppress(InputError):  # Whoever parses the block reports it, in its turn.
                self.tags.update(parse(block).tag_names())

    def _describe(self, name: str, line: int, text: str) -> Block:
        """A file's opening lines as a block, with the settings that they decide."""
        lines = number_opening_lines(text, line)
        if not lines:
            raise InputError(f"{name}: no sentences in it")
        is_partial = self.format == "partial"
        named = None if is_partial else self.format
        opening = Opening(name, self.needs_tags, lines, not named, self.allow_raw_text, is_partial)
        format = FORMATS[named] if named else detect_format(opening)
        if self.needs_tags and not format.parse_with_tags:
            raise InputError(
                f"{name}: no tags found; tagging learns from column files, word/POS and CoNLL-U"
            )
        block = Block(name, line, format.name, "\n".join(opening.lines))
        block = format.settle(opening, replace(block, allow_unknown=self.allow_unknown))
        self._collect_two_tags(block)
        return block


def read_segmented(
    sources: Sequence[Source], *, format: str | None = None, encoding: str = "utf-8"
) -> Iterator[Segmented]:
    return map(parse_segmented, CorpusReader(sources, format=format, encoding=encoding).blocks())


def read_tagged(
    sources: Sequence[Source], *, format: str | None = None, encoding: str = "utf-8"
) -> Iterator[Tagged]:
    reader = CorpusReader(sources, needs_tags=True, format=format, encoding=encoding)
    return map(parse_tagged, reader.blocks())


def describe_file(opening: Block, digest: Digest, sha256: str = "") -> CorpusFile:
    return {"name": opening.source, "form": opening.format, "sha256": sha256, "digest": str(digest)}


def checksummed(
    pieces: Iterator[tuple[int, str]], *updates: Callable[[bytes], None]
) -> Iterator[str]:
    for _, piece in pieces:
        data = piece.encode("utf-8", "surrogatepass")
        for update in updates:
            update(data)
        yield piece


def _read_opening(pieces: Iterator[str]) -> tuple[int, str]:
    """The number of the first line that is not blank, and enough from there to tell the format."""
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
