"""From rows of tokens to scores and best paths, by a model's templates."""

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import repeat

import numpy as np

from memm_mpi.arrays import U16, F32x2, U32x2
from memm_mpi.corpus import Tagged
from memm_mpi.corpus.shard import Piece
from memm_mpi.decoding.tag_engine import USUAL_LENGTH, PathFinder, make_tag_engine
from memm_mpi.decoding.weights import scores_of
from memm_mpi.errors import InputError
from memm_mpi.features.token_columns import TokenColumns, is_spelling
from memm_mpi.model import Model

# A token's columns. A plain string is a token with one column.
Token = str | Sequence[str]


class ColumnScorer:
    """It may be shared between threads."""

    def __init__(self, model: Model) -> None:
        schema, used = model.schema, model.schema.templates.columns
        assert isinstance(schema.columns, TokenColumns)
        self._schema, self._local = schema, threading.local()
        self._deriver = schema.columns.deriver(used, schema.plan.radius)
        # Columns that depend on the whole sentence are left to the deriver.
        self._blocks = schema.columns.spelled(used) if all(map(is_spelling, used)) else []
        widths = [block.width for block in self._blocks] or [1] * len(schema.columns.derived(used))
        self._engine = make_tag_engine(model, widths)
        self.chain = self._engine.chain

    def best_paths(self, sentences: Iterable[Sequence[Token]]) -> Iterator[U16]:
        """Each is a view that the next overwrites."""
        return (self.best_path(self._tokens(rows), {}) for rows in sentences)

    def best_path(self, tokens: list[list[str]], fixed: Mapping[int, int]) -> U16:
        """`tokens` is by input column, and `fixed` gives the tag at some positions."""
        size = len(tokens[0])
        if not size:
            return np.zeros(0, np.uint16)
        return self._path_finder(size).best_path(self._symbols(tokens), size, fixed)

    def scores(self, rows: Sequence[Token]) -> F32x2:
        radius, tags = self._schema.plan.radius, len(self._schema.tags)
        return scores_of(self._engine.weights, self.columns(rows), tags)[radius:-radius]

    def columns(self, rows: Sequence[Token]) -> U32x2:
        return self._derive(self._tokens(rows))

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
