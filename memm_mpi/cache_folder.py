"""Where files that can be made or fetched again are kept."""

import os
from pathlib import Path

_NAME = "memm-mpi"


def cache_folder() -> Path:
    """It may not exist yet. Raises OSError if there can be none, as for a user with no home."""
    base = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME")
    try:
        return (Path(base, _NAME) if base else _platform_folder()).expanduser()
    except RuntimeError:
        raise FileNotFoundError("there is no home folder") from None


def _platform_folder() -> Path:
    from platformdirs import user_cache_path

    return user_cache_path(_NAME, appauthor=False)
