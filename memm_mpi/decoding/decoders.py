"""`Segmenter` and `Tagger` with what the commands need besides, which is not public."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import I64, F32x2, U32x2, bounds_of, to_codes
from memm_mpi.corpus import Attributed, Segmented, Tagged, join_words
from memm_mpi.corpus.attribute_lines import as_item
from memm_mpi.corpus.tagged_words import TaggedWords
from memm_mpi.decoding.ranked_cuts import ranked_cuts
from memm_mpi.decoding.segmenter import Segmenter
from memm_mpi.decoding.tagger import Tagger
from memm_mpi.decoding.word_lattice import WordLattice
from memm_mpi.errors import InputError
from memm_mpi.lattice.sentence import Lattice

# For each sentence, the gold's and the model's. Tags are followed by their tokens, if known.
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


class AttributeDecoder(Tagger):
    def answers(self, gold: Attributed, source: str) -> Answers:
        terms = list(zip(gold.names, gold.amounts.tolist(), strict=True))
        entries = [*map(terms.__getitem__, gold.entries.tolist())]
        items = [as_item(entries[token]) for token in _runs(gold.sizes)]
        sentences = _runs(gold.lengths)
        tags = self.tag_batch(items[sentence] for sentence in sentences)
        return zip((gold.tags[sentence] for sentence in sentences), tags, strict=True)

    def lattice(self, items: list[dict[str, float]]) -> Lattice:
        return self._lattice(items)

    def scores_by_attribute(self, item: dict[str, float]) -> F32x2:
        """(attribute, tag): what each adds to the token's scores."""
        return self._scorer.scores([{name: amount} for name, amount in item.items()])


def _runs(sizes: I64) -> list[slice]:
    return [slice(*ends) for ends in pairwise(bounds_of(sizes).tolist())]


DECODERS: dict[str, type[TextDecoder | TokenDecoder | AttributeDecoder]] = {
    "segment": TextDecoder,
    "tag": TokenDecoder,
    "attributes": AttributeDecoder,
}
