"""What every file shares: a kind, a version, a JSON header and checksummed arrays.

HDF5 1.10's format checksums its own metadata, so long as no string has a variable length.
Files are written once and renamed into place, so they need no locks.
"""

import io
import json
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from memm_mpi import limits
from memm_mpi.arrays import Array
from memm_mpi.atomic import replacing
from memm_mpi.errors import FileFormatError, MemmError
from memm_mpi.settings import File
from memm_mpi.signals import signals_held
from memm_mpi.storage.fletcher import fletcher32

FORMAT_VERSION = 2  # The newest. A file is given the oldest version that can express it.
_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_CHUNK_BYTES = 1 << 19
_CHECKSUM_BYTES = 4
_PREFIX = "memm-mpi "
_DAMAGE = OSError, LookupError, RuntimeError, TypeError, ValueError, AttributeError, OverflowError


def is_hdf5(path: File) -> bool:
    """Looks only into regular files: reading from a pipe would use it up."""
    with suppress(OSError):
        if Path(path).is_file():
            with Path(path).open("rb") as file:
                return file.read(len(_SIGNATURE)) == _SIGNATURE
    return False


class _TemporaryFile(io.FileIO):
    """Holds back a write's error until it is closed: HDF5 cannot clean up after one."""

    _failure: BaseException | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data).cast("B")
        size = len(rest)
        with self._deferring():
            while rest and not self._failure:
                rest = rest[super().write(rest) :]
        return size

    def truncate(self, size: int | None = None) -> int:
        with self._deferring():
            super().truncate(size)
        return size or 0

    @contextmanager
    def _deferring(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            self._failure = self._failure or error

    def __exit__(self, *_: object) -> None:
        self.close()
        if self._failure:
            raise self._failure


@contextmanager
def writing(path: File, kind: str, header: dict[str, Any], version: int = 1) -> Iterator[h5py.File]:
    with (
        signals_held(),
        replacing(path) as temporary,
        _TemporaryFile(temporary, "r+") as stream,
        h5py.File(stream, "w", libver=("v110", "v110")) as file,
    ):
        file.attrs["format"] = np.bytes_(_PREFIX + kind)
        file.attrs["format_version"] = version
        write_header(file, header)
        yield file


@contextmanager
def reading(path: File, kind: str) -> Iterator[tuple[h5py.File, dict[str, Any]]]:
    """The file and its header. Whatever goes wrong in the block is reported as damage."""
    # Given a name, HDF5 would share any handle that this process has on the file, and fail if the
    # two disagree about locking.
    with (
        _open(path, kind) as stream,
        signals_held(),
        reporting_damage(path),
        h5py.File(stream, "r") as file,
    ):
        _check_kind(file, path, kind)
        yield file, read_header(file)


@contextmanager
def reporting_damage(path: File) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        if "already open for write" in str(error):
            cause = "a program has it open for writing, or died while it did"
            raise FileFormatError(f"cannot read {path}: {cause}") from error
        raise FileFormatError(f"{path} is damaged: {error}") from error


def _open(path: File, kind: str) -> io.BufferedReader:
    try:
        if Path(path).is_fifo():  # HDF5 must seek, and opening a pipe could wait for ever.
            raise MemmError(f"cannot read {path}: a {kind} must be a regular file, not a pipe")
        stream = Path(path).open("rb")  # noqa: SIM115 (the caller closes it)
        if stream.read(len(_SIGNATURE)) == _SIGNATURE:
            return stream
    except OSError as error:
        raise MemmError(f"cannot read {path}: {error.strerror}") from None
    stream.close()
    raise FileFormatError(f"{path} is not a {_PREFIX}{kind}: it is not an HDF5 file")


def _check_kind(file: h5py.File, path: File, kind: str) -> None:
    found = file.attrs.get("format")
    found = found.decode(errors="replace") if isinstance(found, bytes) else ""
    if found != _PREFIX + kind:
        actual = f"a {found}" if found.startswith(_PREFIX) else "another program's HDF5 file"
        raise FileFormatError(f"{path} is not a {_PREFIX}{kind}: it is {actual}")
    if (version := int(file.attrs["format_version"])) > FORMAT_VERSION:
        raise FileFormatError(
            f"{path} has format version {version}, newer than the {FORMAT_VERSION} that this"
            " memm-mpi reads: upgrade memm-mpi"
        )


def create(file: h5py.Group, name: str, shape: tuple[int, ...], dtype: Any) -> h5py.Dataset:
    if 0 in shape:
        return file.create_dataset(name, shape, dtype)
    # Even chunks, because the last is stored whole however little it holds.
    pieces = -(-int(np.prod(shape)) * np.dtype(dtype).itemsize // _CHUNK_BYTES)
    chunks = (-(-shape[0] // pieces), *shape[1:])
    return file.create_dataset(name, shape, dtype, chunks=chunks, fletcher32=True)


class Appender:
    """Fills a new dataset from its start. Chunks go to the file whole, and are never read back."""

    def __init__(self, file: h5py.Group, name: str, shape: tuple[int, ...], dtype: Any) -> None:
        self._dataset = dataset = create(file, name, shape, dtype)
        self._chunk_shape = dataset.chunks or shape
        self._chunk_bytes = math.prod(self._chunk_shape) * dataset.dtype.itemsize
        self._chunk = np.zeros(self._chunk_bytes + _CHECKSUM_BYTES, np.uint8)
        self._corner = [0] * len(shape)
        self._filled, self._missing = 0, dataset.nbytes

    def append(self, piece: Array) -> None:
        """Only the order of its items matters, not its shape."""
        rest = np.ascontiguousarray(piece, self._dataset.dtype).reshape(-1).view(np.uint8)
        assert len(rest) <= self._missing
        while size := min(len(rest), self._chunk_bytes - self._filled):
            self._chunk[self._filled : self._filled + size] = rest[:size]
            self._filled += size
            self._missing -= size
            rest = rest[size:]
            if self._filled == self._chunk_bytes or not self._missing:
                self._write_chunk()

    def _write_chunk(self) -> None:
        chunk, size = self._chunk, self._chunk_bytes
        chunk[self._filled :] = 0
        chunk[size:].view("<u4")[0] = fletcher32(chunk[: size + size % 2])
        self._dataset.id.write_direct_chunk(self._corner, chunk)
        self._corner[0] += self._chunk_shape[0]
        self._filled = 0


def write(file: h5py.Group, name: str, array: Array) -> None:
    Appender(file, name, array.shape, array.dtype).append(array)


def has(file: h5py.Group, name: str) -> bool:
    """Without following any link, which could lead out of the file."""
    found = file
    for part in name.split("/"):
        if not isinstance(found.get(part, getlink=True), h5py.HardLink):
            return False
        found = found[part]
    return True


def dataset(file: h5py.Group, name: str, dtype: Any, shape: Sequence[int | None]) -> h5py.Dataset:
    """A dataset of this type and shape (None for any length) that lies wholly within the file."""
    if not has(file, name):
        raise ValueError(f"{name} is missing, or is a link")
    found = file[name]
    if found.is_virtual or found.external:
        raise ValueError(f"{name} is stored in another file")
    if found.nbytes > limits.FILE_EXPANSION * file.file.id.get_filesize():
        raise ValueError(f"{name} declares {found.nbytes:,} bytes, far more than the file holds")
    lengths = zip(shape, found.shape, strict=False)
    fits = found.ndim == len(shape) and all(wanted in (None, got) for wanted, got in lengths)
    if not fits or found.dtype.newbyteorder("=") != dtype:
        raise ValueError(f"{name} has the wrong type or shape")
    if found.size and not _is_complete(found):
        raise ValueError(f"part of {name} was never written")
    return found


def _is_complete(found: h5py.Dataset) -> bool:
    """HDF5 reads a missing chunk as zeros, and has no checksum of it to fail."""
    if found.chunks is None:
        return found.id.get_storage_size() == found.nbytes
    grid = (-(-length // step) for length, step in zip(found.shape, found.chunks, strict=True))
    return found.id.get_num_chunks() == math.prod(grid)


def read(file: h5py.Group, name: str, dtype: Any, *shape: int | None) -> Array:
    return np.asarray(dataset(file, name, dtype, shape)[...], dtype)


def write_strings(file: h5py.Group, name: str, strings: Sequence[str]) -> None:
    """As UTF-8 lines. HDF5's own strings can hold neither NUL nor a checksum."""
    text = "\n".join([*strings, ""])
    write(file, name, np.frombuffer(text.encode("utf-8", "surrogatepass"), np.uint8))


def read_strings(file: h5py.Group, name: str) -> list[str]:
    return str(read(file, name, np.uint8, None).data, "utf-8", "surrogatepass").split("\n")[:-1]


def write_header(file: h5py.Group, header: dict[str, Any]) -> None:
    write_strings(file, "header", [json.dumps(header)])


def read_header(file: h5py.Group, prefix: str = "") -> dict[str, Any]:
    return json.loads(read_strings(file, f"{prefix}header")[0])
