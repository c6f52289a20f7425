"""Tagging rows of tokens."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from memm_mpi.arrays import F32, I64, U16, F32x2
from memm_mpi.corpus import Tagged
from memm_mpi.decoding.entities import Span, SpanFinder
from memm_mpi.decoding.weights import index_weights, scores_of
from memm_mpi.errors import InputError
from memm_mpi.features.padding import padded_starts
from memm_mpi.kernels import Fixed, kernel
from memm_mpi.lattice.chain import Chain, make_chain, normalise_locally
from memm_mpi.lattice.sentence import Lattice
from memm_mpi.lattice.viterbi import best_paths
from memm_mpi.model import Model
from memm_mpi.settings import File

# A token's columns. A plain string is a token with one column.
Token = str | Sequence[str]


class Tagger:
    """Gives each row of a sentence a tag. It may be shared between threads, and pickles.

    A row has the feature columns of the training file. One more, the gold tag, is ignored.
    """

    def __init__(self, model: Model) -> None:
        if not isinstance(model, Model):
            raise TypeError("Tagger takes a Model. For a file, use Tagger.load(path)")
        model.schema.require_task("tag")
        self._model, self._schema, self._weights = model, model.schema, index_weights(model)[0]
        self._chain = make_chain(
            model.model_type, model.transitions.scores, model.transitions.legal
        )
        self._finder = SpanFinder(model)

    @classmethod
    def load(cls, path: File) -> "Tagger":
        return cls(Model.load(path))

    def tag(self, rows: Iterable[Token]) -> list[str]:
        return self.tag_batch([rows])[0]

    def tag_batch(self, sentences: Iterable[Iterable[Token]]) -> list[list[str]]:
        scores, lengths = self._scores(sentences)
        starts, tags = padded_starts(lengths, self._schema.plan.radius), len(self._schema.tags)
        paths = np.empty(len(scores), np.uint16)
        best_paths(scores, starts, lengths, self._chain, paths, np.empty(tags, np.float32), tags)
        return [self._names(paths[at : at + n]) for at, n in zip(starts, lengths, strict=True)]

    def probabilities(
        self, rows: Iterable[Token], tags: Iterable[str] | None = None
    ) -> list[float]:
        """The probability of each of `tags` at its row. By default, of those that `tag` gives."""
        lattice, known = self._lattice(rows), self._schema.tags
        tags = None if tags is None else list(tags)
        if tags is not None and (len(tags) != len(lattice.scores) or not set(tags) <= set(known)):
            raise InputError("give one of the model's tags for each row")
        path = lattice.best_paths()[0] if tags is None else [known.index(tag) for tag in tags]
        return [float(row[tag]) for row, tag in zip(lattice.marginals(), path, strict=True)]

    def marginals(self, rows: Iterable[Token]) -> list[dict[str, float]]:
        """For each row, the probability of every tag."""
        by_row = self._lattice(rows).marginals().tolist()
        return [dict(zip(self._schema.tags, row, strict=True)) for row in by_row]

    def spans(self, rows: Iterable[Token]) -> list[Span]:
        """The chunks that `tag` marks, as (text, type, start, end, probability), by row number."""
        rows = _listed(rows)
        lattice = self._lattice(rows)
        tokens = [row if isinstance(row, str) else row[0] for row in rows]
        return self._finder.in_tokens(tokens, lattice)

    def entities(self, text: str) -> list[Span]:
        """The same in raw text, by offset into it. The model must be one of characters."""
        return list(self._finder.in_text(text, self._lattice))

    def nbest(self, rows: Iterable[Token], n: int) -> list[tuple[list[str], float]]:
        """The `n` likeliest tag sequences, or all if there are fewer, each with its probability."""
        return list(self.iter_nbest(rows, n))

    def iter_nbest(self, rows: Iterable[Token], n: int) -> Iterator[tuple[list[str], float]]:
        """The same, one at a time, which takes less memory."""
        lattice = self._lattice(rows)
        return ((self._names(path), lattice.probability(path)) for path in lattice.best_paths(n))

    def _lattice(self, rows: Iterable[Token]) -> Lattice:
        radius, tags = self._schema.plan.radius, len(self._schema.tags)
        scores = self._scores([rows])[0][radius:-radius]
        _normalise(scores, self._chain, np.empty(tags, np.float32), tags)
        return Lattice(scores, self._chain, self._model.temperature)

    def _scores(self, given: Iterable[Iterable[Token]]) -> tuple[F32x2, I64]:
        sentences = self._sentences(given)
        columns = self._schema.derive(sentences)
        return scores_of(self._weights, columns, len(self._schema.tags)), sentences.lengths

    def _sentences(self, given: Iterable[Iterable[Token]]) -> Tagged:
        sentences = [_listed(sentence) for sentence in given]
        width = self._schema.columns.width
        rows = [(row,) if isinstance(row, str) else row for each in sentences for row in each]
        if wrong := {len(row) for row in rows} - {width, width + 1}:
            cause = f"the model reads rows of width {width}, not {min(wrong)}"
            raise InputError(f"{cause}: give each token a row, with its columns as in training")
        lengths = np.array([len(sentence) for sentence in sentences], np.int64)
        tokens = [[row[column] for row in rows] for column in range(width)]
        if not all(isinstance(token, str) for column in tokens for token in column):
            raise TypeError("every column of a row must be a str")
        return Tagged(tokens, [], lengths)

    def _names(self, path: U16) -> list[str]:
        return [self._schema.tags[tag] for tag in path.tolist()]

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._model,)


def _listed(sentence: Iterable[Token]) -> list[Token]:
    if isinstance(sentence, str):
        raise TypeError("a sentence is a list of tokens or of rows, not a str")
    return list(sentence)


@kernel
def _normalise(scores: F32x2, chain: Chain, scratch: F32, tags: Fixed) -> None:
    normalise_locally(scores, chain, scratch, tags)
