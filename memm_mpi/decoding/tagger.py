"""Tagging rows of tokens."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from memm_mpi.arrays import F32, U16, F32x2
from memm_mpi.corpus.items import Item
from memm_mpi.decoding.attribute_scorer import AttributeScorer
from memm_mpi.decoding.column_scorer import ColumnScorer, Token
from memm_mpi.decoding.entities import Span, SpanFinder
from memm_mpi.errors import InputError
from memm_mpi.kernels import Fixed, kernel
from memm_mpi.lattice.chain import Chain, normalise_locally
from memm_mpi.lattice.sentence import Lattice
from memm_mpi.model import Model
from memm_mpi.settings import File

Row = Token | Item


class Tagger:
    """Gives each row of a sentence a tag. It may be shared between threads, and pickles.

    A row has the feature columns of the training file. One more, the gold tag, is ignored. For a
    model of ready-made attributes, a row is a dict or a list of those.
    """

    def __init__(self, model: Model) -> None:
        if not isinstance(model, Model):
            raise TypeError("Tagger takes a Model. For a file, use Tagger.load(path)")
        self._model, self._schema = model, model.schema
        self._scorer: Any
        if model.schema.columns.has_bags:
            self._scorer = AttributeScorer(model)
        else:
            model.schema.require_task("tag")
            self._scorer = ColumnScorer(model)
        self._tag_names = np.array(model.schema.tags, object)
        self._finder = SpanFinder(model)

    @classmethod
    def load(cls, path: File) -> "Tagger":
        return cls(Model.load(path))

    def tag(self, rows: Iterable[Row]) -> list[str]:
        return self.tag_batch([rows])[0]

    def tag_batch(self, sentences: Iterable[Iterable[Row]]) -> list[list[str]]:
        return [*map(self._names, self._scorer.best_paths(map(_listed, sentences)))]

    def probabilities(self, rows: Iterable[Row], tags: Iterable[str] | None = None) -> list[float]:
        """The probability of each of `tags` at its row. By default, of those that `tag` gives."""
        lattice, known = self._lattice(rows), self._schema.tags
        tags = None if tags is None else list(tags)
        if tags is not None and (len(tags) != len(lattice.scores) or not set(tags) <= set(known)):
            raise InputError("give one of the model's tags for each row")
        path = lattice.best_paths()[0] if tags is None else [known.index(tag) for tag in tags]
        return [float(row[tag]) for row, tag in zip(lattice.marginals(), path, strict=True)]

    def marginals(self, rows: Iterable[Row]) -> list[dict[str, float]]:
        """For each row, the probability of every tag."""
        by_row = self._lattice(rows).marginals().tolist()
        return [dict(zip(self._schema.tags, row, strict=True)) for row in by_row]

    def spans(self, rows: Iterable[Token]) -> list[Span]:
        """The chunks that `tag` marks, as (text, type, start, end, probability), by row number."""
        self._schema.require_task("tag")  # Attributes do not say what the tokens are.
        rows = _listed(rows)
        lattice = self._lattice(rows)
        tokens = [row if isinstance(row, str) else row[0] for row in rows]
        return self._finder.in_tokens(tokens, lattice)

    def entities(self, text: str) -> list[Span]:
        """The same in raw text, by offset into it. The model must be one of characters."""
        self._schema.require_task("tag")
        return list(self._finder.in_text(text, self._lattice))

    def nbest(self, rows: Iterable[Row], n: int) -> list[tuple[list[str], float]]:
        """The `n` likeliest tag sequences, or all if there are fewer, each with its probability."""
        return list(self.iter_nbest(rows, n))

    def iter_nbest(self, rows: Iterable[Row], n: int) -> Iterator[tuple[list[str], float]]:
        """The same, one at a time, which takes less memory."""
        lattice = self._lattice(rows)
        return ((self._names(path), lattice.probability(path)) for path in lattice.best_paths(n))

    def _lattice(self, rows: Iterable[Row]) -> Lattice:
        scores, chain = self._scorer.scores(_listed(rows)), self._scorer.chain
        tags = len(self._schema.tags)
        _normalise(scores, chain, np.empty(tags, np.float32), tags)
        return Lattice(scores, chain, self._model.temperature)

    def _names(self, path: U16) -> list[str]:
        return self._tag_names.take(path).tolist()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._model,)


def _listed(sentence: Iterable[Row]) -> list[Any]:
    if isinstance(sentence, str):
        raise TypeError("a sentence is a list of tokens or of rows, not a str")
    return list(sentence)


@kernel
def _normalise(scores: F32x2, chain: Chain, scratch: F32, tags: Fixed) -> None:
    normalise_locally(scores, chain, scratch, tags)
