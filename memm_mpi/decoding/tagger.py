"""Tagging rows of tokens."""

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import repeat
from typing import Any

import numpy as np

from memm_mpi.arrays import F32, U16, F32x2, U32x2
from memm_mpi.corpus import Tagged
from memm_mpi.corpus.shard import Piece
from memm_mpi.decoding.entities import Span, SpanFinder
from memm_mpi.decoding.tag_engine import USUAL_LENGTH, PathFinder, make_tag_engine
from memm_mpi.decoding.weights import scores_of
from memm_mpi.errors import InputError
from memm_mpi.features.token_columns import TokenColumns, is_spelling
from memm_mpi.kernels import Fixed, kernel
from memm_mpi.lattice.chain import Chain, normalise_locally
from memm_mpi.lattice.sentence import Lattice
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
        schema, used = model.schema, model.schema.templates.columns
        assert isinstance(schema.columns, TokenColumns)
        self._model, self._schema, self._local = model, schema, threading.local()
        self._tag_names = np.array(schema.tags, object)
        self._deriver = schema.columns.deriver(used, schema.plan.radius)
        # Columns that depend on the whole sentence are left to the deriver.
        self._blocks = schema.columns.spelled(used) if all(map(is_spelling, used)) else []
        widths = [block.width for block in self._blocks] or [1] * len(schema.columns.derived(used))
        self._engine = make_tag_engine(model, widths)
        self._finder = SpanFinder(model)

    @classmethod
    def load(cls, path: File) -> "Tagger":
        return cls(Model.load(path))

    def tag(self, rows: Iterable[Token]) -> list[str]:
        return self._tag(self._tokens(_listed(rows)), {})

    def tag_batch(self, sentences: Iterable[Iterable[Token]]) -> list[list[str]]:
        return [self.tag(rows) for rows in sentences]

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

    def _tag(self, tokens: list[list[str]], fixed: Mapping[int, int]) -> list[str]:
        """`tokens` is by input column."""
        size = len(tokens[0])
        if not size:
            return []
        return self._names(self._path_finder(size).best_path(self._symbols(tokens), size, fixed))

    def _path_finder(self, size: int) -> PathFinder:
        if size > USUAL_LENGTH:
            return PathFinder(self._engine, size)
        kept = getattr(self._local, "path_finder", None)
        if kept is None:
            kept = self._local.path_finder = PathFinder(self._engine, USUAL_LENGTH)
        return kept

    def _symbols(self, tokens: list[list[str]]) -> bytes:
        if self._blocks:
            return b"".join([block.symbols(tokens[block.source]) for block in self._blocks])
        radius = self._schema.plan.radius
        return self._derive(tokens)[:, radius:-radius].tobytes()

    def _derive(self, tokens: list[list[str]]) -> U32x2:
        sentence = Tagged(tokens, [], np.array([len(tokens[0])]))
        return self._deriver(Piece(sentence, np.arange(1)))

    def _lattice(self, rows: Iterable[Token]) -> Lattice:
        radius, tags = self._schema.plan.radius, len(self._schema.tags)
        columns, chain = self._derive(self._tokens(_listed(rows))), self._engine.chain
        scores = scores_of(self._engine.weights, columns, tags)[radius:-radius]
        _normalise(scores, chain, np.empty(tags, np.float32), tags)
        return Lattice(scores, chain, self._model.temperature)

    def _tokens(self, sentence: Sequence[Token]) -> list[list[str]]:
        """Its rows, checked and turned into input columns."""
        width = self._schema.columns.width
        rows = [(row,) if isinstance(row, str) else row for row in sentence]
        if wrong := set(map(len, rows)) - {width, width + 1}:
            cause = f"the model reads rows of width {width}, not {min(wrong)}"
            raise InputError(f"{cause}: give each token a row, with its columns as in training")
        tokens = [[row[column] for row in rows] for column in range(width)]
        if not all(all(map(isinstance, column, repeat(str))) for column in tokens):
            raise TypeError("every column of a row must be a str")
        return tokens

    def _names(self, path: U16) -> list[str]:
        return self._tag_names.take(path).tolist()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._model,)


def _listed(sentence: Iterable[Token]) -> list[Token]:
    if isinstance(sentence, str):
        raise TypeError("a sentence is a list of tokens or of rows, not a str")
    return list(sentence)


@kernel
def _normalise(scores: F32x2, chain: Chain, scratch: F32, tags: Fixed) -> None:
    normalise_locally(scores, chain, scratch, tags)
