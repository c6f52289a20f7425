"""Sentences of words that have parts of speech, as they are scored."""

from collections.abc import Iterable

from memm_mpi.corpus.block import Block
from memm_mpi.corpus.formats import parse_tagged

_FORMATS = "pos", "conllu"  # In any other, tags are of characters.
_NOT_GIVEN = "_"  # By CoNLL-U.


class TaggedWords(list[str]):
    """A sentence's words, which serve wherever bare words do, and a tag for each."""

    def __init__(self, pairs: Iterable[tuple[str, str]]) -> None:
        self.tags: list[str] = []
        for word, tag in pairs:
            self.append(word)
            self.tags.append(tag)


def parse_tagged_words(block: Block) -> list[TaggedWords] | None:
    """None if the block has no parts of speech. As in `Segmented`, whitespace splits a word."""
    if block.format not in _FORMATS:
        return None
    tagged = parse_tagged(block)
    if tagged.tag_names() == {_NOT_GIVEN}:
        return None
    sentences = (
        TaggedWords((word, row[-1]) for row in rows for word in row[0].split())
        for rows in tagged.sentences()
    )
    return [words for words in sentences if words]
