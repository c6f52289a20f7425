"""Parts of a plain file that can be read on their own, and give the text that the whole would."""

import codecs
import hashlib
import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, NamedTuple

from memm_mpi.corpus import text
from memm_mpi.corpus.text import Source, name_of

# These carry no state from line to line, and no character of theirs holds the byte of a CR or LF.
_DIVISIBLE_ENCODING = re.compile(
    r"utf-8|ascii|gb(k|2312|18030)|big5(hkscs)?|shift_jis|euc_(jp|kr)|tis-620|iso8859-\d+"
    r"|cp(874|932|949|950|125\d)"
)
_SAMPLES = 16
_SAMPLE_BYTES = 1 << 10


class Fingerprint(NamedTuple):
    """Tells a file from another that has the same path on another host."""

    size: int
    modified: int
    samples: bytes


def is_divisible(encoding: str) -> bool:
    try:
        return bool(_DIVISIBLE_ENCODING.fullmatch(codecs.lookup(encoding).name))
    except (LookupError, ValueError):
        return False


def fingerprint(source: Source) -> Fingerprint | None:
    """None unless this is a regular file that can be read, and is neither empty nor gzipped."""
    try:
        # Opening a named pipe, even to look, would disturb its writer.
        if source == "-" or not Path(source).is_file():
            return None
        with Path(source).open("rb") as file:
            status = os.fstat(file.fileno())
            last = max(status.st_size - _SAMPLE_BYTES, 0)
            offsets = [*range(0, last, max(last // _SAMPLES, _SAMPLE_BYTES)), last]
            samples = b"".join(os.pread(file.fileno(), _SAMPLE_BYTES, at) for at in offsets)
    except OSError:
        return None
    if not status.st_size or samples.startswith(text.GZIP_MAGIC):
        return None
    return Fingerprint(status.st_size, status.st_mtime_ns, hashlib.sha256(samples).digest())


@dataclass(frozen=True)
class ByteRange:
    path: Source
    start: int
    stop: int

    def find_sentence_start(self, sentence_end: re.Pattern[str], encoding: str) -> int | None:
        """The file's start, or else the offset after a whole line here that ends a sentence."""
        if not self.start:
            return 0
        # Latin-1 makes a character of each byte, so lengths are offsets.
        with self._open() as file, io.TextIOWrapper(file, "latin-1", newline="") as lines:
            offset = self.start + len(lines.readline(self.stop - self.start))
            while line := lines.readline(self.stop - offset):
                offset += len(line)
                content = line.rstrip("\r\n").encode("latin-1").decode(encoding, "replace")
                # A line that reaches `stop` may go on, if only with the LF after its CR.
                if offset < self.stop and sentence_end.search(content.lstrip("\ufeff") + "\n"):
                    return offset
        return None

    def count_line_ends(self) -> int:
        texts = (chunk.decode("latin-1") for chunk in self._chunks())
        return sum(piece.count("\n") for piece in text.unix_line_ends(texts))

    def read_text(self, encoding: str, first_line: int) -> Iterator[tuple[int, str]]:
        """As `text.read_text`, for a range of whole lines."""
        return text.read_pieces(self._chunks(), name_of(self.path), encoding, first_line)

    def _chunks(self) -> Iterator[bytes]:
        with self._open() as file:
            while missing := self.stop - file.tell():
                if not (chunk := file.read(min(missing, text.PIECE_BYTES))):
                    raise OSError("it shrank while it was being read")
                yield chunk

    @contextmanager
    def _open(self) -> Iterator[BinaryIO]:
        try:
            with Path(self.path).open("rb") as file:
                file.seek(self.start)
                yield file
        except OSError as error:
            raise text.unreadable(name_of(self.path), error) from None
