"""`Segmenter` and `Tagger` with what the commands need besides, which is not public."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import U32x2, to_codes
from memm_mpi.corpus import Segmented, Tagged, join_words
from memm_mpi.corpus.tagged_words import TaggedWords
from memm_mpi.decoding.ranked_cuts import ranked_cuts
from memm_mpi.decoding.segmenter import Segmenter
from memm_mpi.decoding.tagger import Tagger
from memm_mpi.decoding.word_lattice import WordLattice
from memm_mpi.errors import InputError
from memm_mpi.lattice.sentence import Lattice

# For each sentence, the gold's and the model's. Tags are followed by their tokens.
Answers = Iterator[tuple[list[str], ...]]


class Trace(NamedTuple):
    """The stages of decoding one sentence."""

    tokens: list[str]
    columns: U32x2
    lattice: Lattice


class TextDecoder(Segmenter):
    def cut_lines(self, lines: str, delimiter: str) -> str:
        """The `segment` command's output for whole lines."""

        def one_line(line: str) -> str:
            return delimiter.join(word for word in self.cut(line) if not word.isspace()) + "\n"

        return "".join(self._cutter().cut_lines(lines, delimiter, one_line))

    def require_tagger(self) -> None:
        self._load_tagger()

    def tag_words(self, text: str) -> list[tuple[str, str]]:
        return [pair for pair in self.tag(text) if not pair[0].isspace()]

    def scored_tokens(self, text: str, search: bool) -> list[tuple[str, int, int, float]]:
        tokens = self.tokenize(text, "search" if search else "default")
        probabilities = self._probabilities(text, tokens)
        return [(*token, chance) for token, chance in zip(tokens, probabilities, strict=True)]

    def lattice(self, text: str) -> WordLattice:
        return self._lattice(text)

    def iter_nbest(self, text: str, n: int) -> Iterator[tuple[list[str], float]]:
        return ranked_cuts(text, self._lattice(text), n)

    def answers(self, gold: Segmented, source: str) -> Answers:
        for words in gold.sentences():
            tokens = ("".join(token.split()) for token in self.cut(join_words(words)))
            yield words, [token for token in tokens if token]

    def tagged_answers(self, gold: list[TaggedWords]) -> Answers:
        for words in gold:
            pairs = (("".join(token.split()), tag) for token, tag in self.tag(join_words(words)))
            yield words, TaggedWords(pair for pair in pairs if pair[0])

    def trace(self, text: str) -> Trace:
        words = self._lattice(text)
        codes = to_codes(text)[words.origins]
        sentence = Segmented(codes, np.zeros(len(codes), np.uint8), np.array([len(codes)]))
        columns = self._model.schema.derive(sentence)
        return Trace([*map(chr, codes)], columns, words.lattice)


class TokenDecoder(Tagger):
    def answers(self, gold: Tagged, source: str) -> Answers:
        width = self._schema.columns.width
        if gold.tags and gold.width != width:
            cause = f"{gold.width} feature columns, and the model reads {width}"
            raise InputError(f"{source} has {cause}")
        sentences = list(gold.sentences())
        for tokens, tags in zip(sentences, self.tag_batch(sentences), strict=True):
            yield [token[-1] for token in tokens], tags, [token[0] for token in tokens]

    def trace(self, text: str) -> Trace:
        """`text` is tokens apart by spaces, with any further columns after slashes."""
        width = self._schema.columns.width
        tokens = [token.rsplit("/", width - 1) for token in text.split()]
        if any(len(token) < width for token in tokens):
            raise InputError(f"give each token its {width} columns, apart by slashes, as in the/DT")
        columns = self._scorer.columns(tokens)
        return Trace(text.split(), columns, self._lattice(tokens))


DECODERS: dict[str, type[TextDecoder] | type[TokenDecoder]] = {
    "segment": TextDecoder,
    "tag": TokenDecoder,
}
