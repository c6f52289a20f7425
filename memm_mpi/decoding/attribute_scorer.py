"""From items, each a token's ready-made attributes, to scores and best paths."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from struct import Struct
from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import F32, I64, U16, F32x2, bounds_of
from memm_mpi.corpus.attributed import in_sentence
from memm_mpi.corpus.items import Item, ItemReader
from memm_mpi.decoding.weights import lay_out
from memm_mpi.errors import InputError
from memm_mpi.features.attribute_columns import AttributeColumns
from memm_mpi.features.bag_scoring import score_all_bags
from memm_mpi.features.bags import Bags
from memm_mpi.features.scoring import Lookup
from memm_mpi.lattice.chain import make_chain
from memm_mpi.lattice.viterbi import best_paths
from memm_mpi.model import Model

_TERM = Struct("If")  # The attribute's cell, and its amount. Here each entry has its own.
_BATCH = 2_000  # Tokens: enough to spread the cost of a call, and their scores stay in cache.


class _Batch(NamedTuple):
    entries: list[bytes]  # By sentence.
    sizes: list[int]  # By token.
    lengths: list[int]


class AttributeScorer:
    """It may be shared between threads."""

    def __init__(self, model: Model) -> None:
        schema, transitions = model.schema, model.transitions
        assert isinstance(schema.columns, AttributeColumns)
        self._weights, layout = lay_out(model)
        self._strips, self._sparse, self._tags = schema.plan.strips, layout.sparse, len(schema.tags)
        self.chain = make_chain(model.model_type, transitions.scores, transitions.legal)
        names = map(schema.columns.symbols.__getitem__, model.tables[0].values[:, 0].tolist())
        cells = dict(zip(names, layout.row_cells(0)[:-1].tolist(), strict=True))
        self._reader = ItemReader(
            lambda name, amount: _TERM.pack(cells.get(name, 0), amount), _TERM.size
        )

    def best_paths(self, sentences: Iterable[Sequence[Item]]) -> Iterator[U16]:
        for entries, sizes, lengths in self._batches(sentences):
            scores, bounds = self._score(b"".join(entries), sizes), bounds_of(np.array(lengths))
            paths = self._decode(scores, bounds)
            yield from (paths[start:stop] for start, stop in pairwise(bounds.tolist()))

    def scores(self, items: Sequence[Item]) -> F32x2:
        return self._score(*self._reader.read(items))

    def _batches(self, sentences: Iterable[Sequence[Item]]) -> Iterator[_Batch]:
        batch = _Batch([], [], [])
        for number, items in enumerate(sentences, 1):
            try:
                entries, sizes = self._reader.read(items)
            except InputError as error:
                raise in_sentence(number, error) from None
            batch.entries.append(entries)
            batch.sizes.extend(sizes)
            batch.lengths.append(len(sizes))
            if len(batch.sizes) >= _BATCH:
                yield batch
                batch = _Batch([], [], [])
        if batch.lengths:
            yield batch

    def _score(self, entries: bytes, sizes: list[int]) -> F32x2:
        cells, amounts = np.frombuffer(entries, np.uint32).reshape(-1, 2).T.copy()
        terms = np.arange(len(cells), dtype=np.uint32)
        bags = Bags(bounds_of(np.array(sizes, np.int64)), terms, amounts.view(np.float32))
        lookup = Lookup(self._strips, cells[None], self._sparse, bags)
        return score_all_bags(self._weights, lookup, self._tags)

    def _decode(self, scores: F32x2, bounds: I64) -> U16:
        paths, lengths = np.empty(len(scores), np.uint16), bounds[1:] - bounds[:-1]
        scratch: F32 = np.empty(self._tags, np.float32)
        best_paths(scores, bounds[:-1], lengths, self.chain, paths, scratch, self._tags)
        return paths
