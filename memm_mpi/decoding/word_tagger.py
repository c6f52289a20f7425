"""Tagging the words of one sentence, some of whose tags are known."""

import numpy as np

from memm_mpi.decoding.tagger import Tagger
from memm_mpi.lattice.sentence import Lattice


class WordTagger(Tagger):
    """For a model that reads one column. It may be shared between threads."""

    def tag(self, words: list[str], fixed: dict[int, int] | None = None) -> list[str]:  # type: ignore[override]
        """`fixed` gives the number of the tag at some positions, which informs their neighbours."""
        if not fixed:
            return super().tag(words)
        scores = self._lattice(words).scores.copy()
        for position, tag in fixed.items():
            scores[position, np.arange(scores.shape[1]) != tag] = -np.inf
        return self._names(Lattice(scores, self._chain, 1.0).best_paths()[0])
