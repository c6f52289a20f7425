"""Parts of speech for the tokens of a cut: the model's, the user's, and that of whitespace."""

import re
from collections.abc import Mapping

from memm_mpi.decoding.word_tagger import WordTagger
from memm_mpi.model import Model

SPACE_TAG = "x"  # As in jieba.

_find_space = re.compile(r"\s").search


class PartsOfSpeech:
    def __init__(self, tagger: Model) -> None:
        self._tag = WordTagger(tagger).tag
        self._numbers = {tag: number for number, tag in enumerate(tagger.schema.tags)}

    def of_tokens(self, text: str, tokens: list[str], listed: Mapping[str, str]) -> list[str]:
        """`listed` has the tags of the user's words. The model never sees whitespace."""
        if not _find_space(text):
            return self._of_words(tokens, listed)
        tags = iter(self._of_words([token for token in tokens if not token.isspace()], listed))
        return [SPACE_TAG if token.isspace() else next(tags) for token in tokens]

    def _of_words(self, words: list[str], listed: Mapping[str, str]) -> list[str]:
        """A listed tag informs its neighbours' if the model has it, and else is only written."""
        if not listed or listed.keys().isdisjoint(words):
            return self._tag(words)
        given = {at: tag for at, tag in enumerate(map(listed.get, words)) if tag}
        fixed = {at: self._numbers[tag] for at, tag in given.items() if tag in self._numbers}
        tags = self._tag(words, fixed)
        for at, tag in given.items():
            tags[at] = tag
        return tags
