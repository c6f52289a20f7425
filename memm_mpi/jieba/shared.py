"""The one segmenter behind every function of this package, and jieba's ways with text."""

import re
import threading

import memm_mpi

# jieba gives no runs of whitespace, and programs rely on that when they drop " " and "\n".
SPACE = re.compile(r"\r\n|\s")

_segmenter: "memm_mpi.Segmenter | None" = None
# If two threads each loaded one, words added to the first would vanish.
_loading = threading.Lock()


def segmenter() -> "memm_mpi.Segmenter":
    """The stock model's, loaded on first use."""
    global _segmenter
    if _segmenter is None:
        with _loading:
            if _segmenter is None:
                _segmenter = memm_mpi.Segmenter.load()
    return _segmenter


def parts_of(token: str) -> list[str]:
    return SPACE.findall(token) if token.isspace() else [token]


def as_text(value: str | bytes) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, (bytes, bytearray)):
        return value.decode()
    raise TypeError(f"expected a str or bytes, not {type(value).__name__}")
