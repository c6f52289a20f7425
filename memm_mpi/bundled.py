"""The sample corpora and template presets that come with the package."""

from pathlib import Path

_PACKAGE = Path(__file__).parent


def bundled_file(name: str) -> Path:
    """A file of `data/`, which a wheel has inside the package and a checkout has beside it."""
    in_wheel = _PACKAGE / "data"
    return (in_wheel if in_wheel.is_dir() else _PACKAGE.parent / "data") / name
