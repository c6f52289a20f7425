"""Lists of large pieces, kept in memory or in scratch files."""

import os
import pickle
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from tempfile import TemporaryFile
from typing import IO, Generic, NamedTuple, Self, TypeVar

import numpy as np

from memm_mpi.arrays import CACHE_LINE
from memm_mpi.errors import MemmError
from memm_mpi.settings import File

T = TypeVar("T")


class Spool(Generic[T]):
    """One thread appends. Any may get or set pieces."""

    def __init__(self) -> None:
        self._pieces: list[T] = []

    def __len__(self) -> int:
        return len(self._pieces)

    def __getitem__(self, number: int) -> T:
        return self._pieces[number]

    def __setitem__(self, number: int, piece: T) -> None:
        """Keep a change that was made in place, to the contents of the piece's arrays."""
        self._pieces[number] = piece

    def __iter__(self) -> Iterator[T]:
        return map(self.__getitem__, range(len(self)))

    def append(self, piece: T) -> None:
        self._pieces.append(piece)

    def drain(self) -> Iterator[T]:
        """The pieces for the last time, so that their room can be used again."""
        self._pieces.reverse()
        while self._pieces:
            yield self._pieces.pop()


class _Extent(NamedTuple):
    """Where a piece lies in its file: first its pickle, and then the memory of each array."""

    start: int
    size: int
    parts: list[slice]


class _FileSpool(Spool[T]):
    def __init__(self, file: IO[bytes], folder: File) -> None:
        self._file, self._folder = file, folder
        self._extents: list[_Extent] = []
        self._end = 0

    def __len__(self) -> int:
        return len(self._extents)

    def __getitem__(self, number: int) -> T:
        start, size, parts = self._extents[number]
        stored, done = np.empty(size, np.uint8).data, 0
        with _reporting_failure(self._folder):
            while done < size:
                if not (read := os.preadv(self._file.fileno(), [stored[done:]], start + done)):
                    raise OSError(0, "a scratch file was cut short")
                done += read
        outline, *arrays = (stored[part] for part in parts)
        return pickle.loads(outline, buffers=arrays)

    def __setitem__(self, number: int, piece: T) -> None:
        self._extents[number] = self._write(piece, self._extents[number].start)

    def append(self, piece: T) -> None:
        self._extents.append(extent := self._write(piece, self._end))
        self._end += extent.size

    def drain(self) -> Iterator[T]:
        yield from self
        self._extents.clear()
        self._file.close()

    def _write(self, piece: T, start: int) -> _Extent:
        arrays: list[pickle.PickleBuffer] = []
        outline = pickle.dumps(piece, protocol=5, buffer_callback=arrays.append)
        parts, size = [], 0
        with _reporting_failure(self._folder):
            for rest in memoryview(outline), *(array.raw() for array in arrays):
                size += -size % CACHE_LINE if rest else 0
                parts.append(slice(size, size + len(rest)))
                while rest:
                    written = os.pwrite(self._file.fileno(), rest, start + size)
                    rest, size = rest[written:], size + written
        return _Extent(start, size, parts)


class Scratch:
    """Where spools are kept: in memory, or in a folder.

    Its files have no names, so the system removes them however the process ends.
    """

    def __init__(self, folder: File | None = None) -> None:
        self.folder, self._files = folder, ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._files.close()

    def spool(self) -> Spool[T]:
        if self.folder is None:
            return Spool()
        with _reporting_failure(self.folder):
            file = self._files.enter_context(TemporaryFile(dir=self.folder))  # noqa: SIM115
        return _FileSpool(file, self.folder)


IN_MEMORY = Scratch()  # It opens no file, so it needs no closing.


@contextmanager
def _reporting_failure(folder: File) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise MemmError(f"cannot use --scratch {folder}: {error.strerror}") from None
