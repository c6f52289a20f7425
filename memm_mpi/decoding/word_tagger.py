"""Tagging the words of one sentence, some of whose tags are known."""

from memm_mpi.decoding.tagger import Tagger


class WordTagger(Tagger):
    """For a model that reads one column. It may be shared between threads."""

    def tag(self, words: list[str], fixed: dict[int, int] | None = None) -> list[str]:  # type: ignore[override]
        """`fixed` gives the number of the tag at some positions, which informs their neighbours."""
        for position, tag in fixed.items() if fixed else ():
            if not (0 <= position < len(words) and 0 <= tag < len(self._tag_names)):
                raise IndexError(f"there is no word {position}, or no tag {tag}")
        return self._names(self._scorer.best_path([words], fixed or {}))
