"""The one segmenter behind every function of this package."""

import threading

import memm_mpi

_segmenter: "memm_mpi.Segmenter | None" = None
_loading = (
    threading.Lock()
)  # If two threads each loaded one, words added to the first would vanish.


def segmenter() -> "memm_mpi.Segmenter":
    """The stock model's, loaded on first use."""
    global _segmenter
    if _segmenter is None:
        with _loading:
            if _segmenter is None:
                _segmenter = memm_mpi.Segmenter.load()
    return _segmenter
