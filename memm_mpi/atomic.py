"""Files that appear whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from memm_mpi.errors import MemmError
from memm_mpi.signals import signals_held


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield an empty file that takes the place of `path` if the block ends well."""
    target = Path(path).resolve()
    try:
        with ExitStack() as cleanup:
            with signals_held():
                temporary = _create_temporary(path)
                cleanup.callback(temporary.unlink, missing_ok=True)
            yield temporary
            with temporary.open("r+b") as written:
                os.fsync(written.fileno())
            if target.exists():
                temporary.chmod(target.stat().st_mode)
            temporary.replace(target)
    except OSError as error:
        raise _unwritable(path, error) from error


def check_writable(path: str | os.PathLike[str]) -> None:
    """Fail now, not after the work, if `replacing(path)` could not begin."""
    with signals_held():
        _create_temporary(path).unlink()


def _create_temporary(path: str | os.PathLike[str]) -> Path:
    target = Path(path).resolve()
    try:
        if target.exists() and not target.is_file():
            raise MemmError(f"cannot write {path}: it is not a regular file")
        temporary = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.part")
        temporary.touch(exist_ok=False)
    except OSError as error:
        raise _unwritable(path, error) from error
    return temporary


def _unwritable(path: str | os.PathLike[str], error: OSError) -> MemmError:
    return MemmError(f"cannot write {path}: {os.strerror(error.errno) if error.errno else error}")
