"""Files, pipes and gzip streams as numbered lines of text."""

import codecs
import gzip
import io
import os
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, TypeAlias, cast

from memm_mpi import limits
from memm_mpi.errors import InputError
from memm_mpi.settings import File

Source: TypeAlias = File  # Or "-" for standard input.

PIECE_BYTES = 1 << 20
GZIP_MAGIC = b"\x1f\x8b"

_LEADING_BOM = re.compile("^\ufeff+", re.MULTILINE)
# UTF-16 without a BOM can be valid UTF-8, but half of each of its line ends is then a NUL.
_NUL_AT_LINE_END = re.compile("^\0|\0$", re.MULTILINE)
_NAME_THE_ENCODING = (
    "name the file's encoding with --encoding (such as gb18030, big5hkscs or utf-16)"
)


class _BadLine(Exception):
    """A fault in the line being read, raised where its number is not known."""


def name_of(source: Source) -> str:
    return "<stdin>" if source == "-" else os.fspath(source)


def read_text(source: Source, encoding: str | None = None) -> Iterator[tuple[int, str]]:
    """Pieces of whole lines, each line ending in LF, with the number of the piece's first line.

    A line is yielded as soon as it has arrived, and before any error in a later line. Without an
    `encoding` the file is one that `--encoding` does not govern, and must be UTF-8.
    """
    return read_pieces(_read_bytes(source), name_of(source), encoding)


def read_stream(
    stream: io.BufferedIOBase, name: str, encoding: str | None = None
) -> Iterator[tuple[int, str]]:
    """As `read_text`, for a stream that is already open."""
    return read_pieces(_read_chunks(stream), name, encoding)


def read_pieces(
    chunks: Iterator[bytes], name: str, encoding: str | None, line: int = 1
) -> Iterator[tuple[int, str]]:
    """As `read_text`, for bytes that start with this `line`."""
    try:
        for piece in _whole_lines(unix_line_ends(_decode(chunks, encoding))):
            if "\ufeff" in piece:
                piece = _LEADING_BOM.sub("", piece)
            nul = _NUL_AT_LINE_END.search(piece) if "\0" in piece else None
            if nul:
                piece = piece[: piece.rfind("\n", 0, nul.start()) + 1]
            if piece:
                yield line, piece
                line += piece.count("\n")
            if nul:
                remedy = "give --encoding utf-16-le or -be" if encoding else "save it as UTF-8"
                raise _BadLine(f"NUL bytes; if this is UTF-16 text, {remedy}")
    except _BadLine as error:
        raise InputError.at(name, line, str(error)) from None
    except LookupError:
        raise InputError(f"{name}: unknown --encoding {encoding!r}") from None
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise InputError(f"{name}: damaged or truncated gzip file ({error})") from None
    except OSError as error:
        raise unreadable(name, error) from None


def unreadable(name: str, error: OSError) -> InputError:
    return InputError(f"{name}: cannot read it: {error.strerror or error}")


def read_lines(source: Source, encoding: str | None = None) -> Iterator[tuple[int, str]]:
    """Each line with its number, without its line end."""
    for first_line, piece in read_text(source, encoding):
        yield from enumerate(piece[:-1].split("\n"), first_line)


def _read_bytes(source: Source) -> Iterator[bytes]:
    if source == "-" and sys.stdin is None:
        raise OSError("it is closed")
    # Not sys.stdin's own buffer: Python aborts if it exits while a thread is reading that.
    file = sys.stdin.fileno() if source == "-" else source
    with open(file, "rb", closefd=source != "-") as stream:
        yield from _read_chunks(stream)


def _read_chunks(stream: io.BufferedIOBase) -> Iterator[bytes]:
    read = stream.read1
    chunk = read(PIECE_BYTES)
    if chunk == GZIP_MAGIC[:1]:
        chunk += read(PIECE_BYTES)
    if chunk.startswith(GZIP_MAGIC):
        read = gzip.GzipFile(fileobj=cast(IO[bytes], _Rewound(chunk, stream)), mode="rb").read
        chunk = read(PIECE_BYTES)
    while chunk:
        yield chunk
        chunk = read(PIECE_BYTES)


class _Rewound:
    """A stream with its first bytes put back, since a pipe cannot seek."""

    def __init__(self, head: bytes, rest: io.BufferedIOBase) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def read(self, size: int) -> bytes:
        data = self._head.read(size)
        return data + self._rest.read(size - len(data))


def _decode(chunks: Iterator[bytes], encoding: str | None) -> Iterator[str]:
    remedy = _NAME_THE_ENCODING if encoding else "save the file as UTF-8"
    encoding = "utf-8" if encoding is None else encoding
    try:
        # Unlike a codec lookup, this also refuses codecs that are not for text, such as hex.
        "\n".encode(encoding)
    except ValueError:
        raise LookupError(encoding) from None
    decoder = codecs.getincrementaldecoder(encoding)()
    state, chunk = decoder.getstate(), b""
    try:
        for chunk in chunks:
            yield decoder.decode(chunk)
            state = decoder.getstate()
        chunk = b""
        yield decoder.decode(chunk, final=True)
    except UnicodeError as error:
        if isinstance(error, UnicodeDecodeError):
            decoder.setstate(state)
            sound = chunk[: max(0, len(chunk) - len(error.object) + error.start)]
            with suppress(UnicodeError):
                yield decoder.decode(sound)
        raise _BadLine(f"not valid {encoding} text; {remedy}") from None


def unix_line_ends(texts: Iterator[str]) -> Iterator[str]:
    # io.IncrementalNewlineDecoder would hold a line back until it saw what follows its CR.
    after_cr = False
    for text in filter(None, texts):
        fresh = text.removeprefix("\n") if after_cr else text
        after_cr = text.endswith("\r")
        yield fresh.replace("\r\n", "\n").replace("\r", "\n") if "\r" in fresh else fresh


def _whole_lines(texts: Iterator[str]) -> Iterator[str]:
    unfinished: list[str] = []
    length = 0
    for text in texts:
        stop = text.rfind("\n") + 1
        # Only a line that spans pieces can be too long: a piece is far below the limit.
        length += text.find("\n") if stop else len(text)
        if length > limits.LINE_LENGTH:
            raise _BadLine(f"longer than the limit of {limits.LINE_LENGTH:,} characters")
        if stop:
            yield "".join([*unfinished, text[:stop]])
            unfinished, length = [], len(text) - stop
        unfinished.append(text[stop:])
    if length:
        yield "".join([*unfinished, "\n"])
