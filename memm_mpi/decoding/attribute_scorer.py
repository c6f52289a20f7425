"""From items, each a token's ready-made attributes, to scores and best paths."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from itertools import repeat
from struct import Struct
from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import F32, F64, I64, U16, U32, Array, F32x2
from memm_mpi.corpus.attributed import in_sentence
from memm_mpi.corpus.items import Item, ItemReader
from memm_mpi.decoding.weights import lay_out
from memm_mpi.errors import InputError
from memm_mpi.features.attribute_columns import AttributeColumns
from memm_mpi.features.bag_scoring import add_up_bags
from memm_mpi.features.bags import Bags
from memm_mpi.features.cells import SparseCells
from memm_mpi.features.scoring import Lookup, new_scores
from memm_mpi.kernels import Fixed, kernel
from memm_mpi.lattice.chain import Chain, make_chain, normalise_locally
from memm_mpi.lattice.viterbi import viterbi
from memm_mpi.model import Model

_TERM = Struct("If")  # The attribute's cell, and its amount. Here each entry has its own.
_USUAL_TOKENS, _USUAL_TERMS = 1 << 9, 1 << 15  # A larger sentence gets buffers that are not kept.


class AttributeScorer:
    """It may be shared between threads."""

    def __init__(self, model: Model) -> None:
        schema, transitions = model.schema, model.transitions
        assert isinstance(schema.columns, AttributeColumns)
        self._weights, layout = lay_out(model)
        self._sparse, self._local = layout.sparse, threading.local()
        self.chain = make_chain(model.model_type, transitions.scores, transitions.legal)
        names = map(schema.columns.symbols.__getitem__, model.tables[0].values[:, 0].tolist())
        cells = dict(zip(names, layout.row_cells(0)[:-1].tolist(), strict=True))
        self._reader = ItemReader(_CellPacker(cells))

    def best_paths(self, sentences: Iterable[Sequence[Item]]) -> Iterator[U16]:
        """Each is a view that the next overwrites."""
        for number, items in enumerate(sentences, 1):
            try:
                buffers = self._scored(items)
            except InputError as error:
                raise in_sentence(number, error) from None
            buffers.decode()
            yield buffers.path[: len(items)]

    def scores(self, items: Sequence[Item]) -> F32x2:
        return self._scored(items).scores[: len(items)].copy()

    def _scored(self, items: Sequence[Item]) -> "_Buffers":
        terms, sizes = self._reader.read(items)
        buffers = self._buffers(len(sizes), len(terms) // _TERM.size)
        buffers.score(terms, sizes)
        return buffers

    def _buffers(self, tokens: int, terms: int) -> "_Buffers":
        model = self._weights, self._sparse, self.chain
        if tokens > _USUAL_TOKENS or terms > _USUAL_TERMS:
            return _Buffers(*model, tokens, terms)
        kept = getattr(self._local, "buffers", None)
        if kept is None:
            kept = self._local.buffers = _Buffers(*model, _USUAL_TOKENS, _USUAL_TERMS)
        return kept


class _CellPacker:
    """An attribute that the model lacks gets cell 0, which has no weight."""

    entry_type = np.dtype([("cell", np.uint32), ("amount", np.float32)])

    def __init__(self, cells: dict[str, int]) -> None:
        self._cell_of = cells.get

    def pack(self, name: str, amount: float) -> bytes:
        return _TERM.pack(self._cell_of(name, 0), amount)

    def pack_many(self, names: list[str], amounts: F64) -> Array:
        terms = np.empty(len(names), self.entry_type)
        terms["cell"] = np.fromiter(map(self._cell_of, names, repeat(0)), np.uint32, len(names))
        terms["amount"] = amounts
        return terms


class _Sentence(NamedTuple):
    length: I64  # An array, so that it can change once the kernels are bound.
    sizes: I64
    # The packed terms, seen both ways.
    as_cells: U32
    as_amounts: F32


class _Buffers:
    """One thread's, with the kernels bound to them."""

    def __init__(
        self, weights: F32, sparse: SparseCells, chain: Chain, tokens: int, terms: int
    ) -> None:
        tags, packed = len(chain.finals), np.zeros(2 * terms, np.uint32)
        self.scores, self.path = new_scores(tokens, tags), np.empty(tokens, np.uint16)
        length, sizes = np.zeros(1, np.int64), np.zeros(tokens, np.int64)
        self._sentence = _Sentence(length, sizes, packed, packed.view(np.float32))
        self._bytes = packed.view(np.uint8).data

        bounds, entries = np.zeros(tokens + 1, np.int64), np.arange(terms, dtype=np.uint32)
        bags = Bags(bounds, entries, np.zeros(terms, np.float32))
        lookup = Lookup(np.zeros((0, 4), np.int64), np.zeros((1, terms), np.uint32), sparse, bags)
        is_sparse, scratch = len(sparse.bounds) > 0, np.empty(tags, np.float32)
        self._score = _score.bind(self._sentence, weights, lookup, self.scores, tags, is_sparse)
        self.decode = _decode.bind(length, self.scores, chain, self.path, scratch, tags)

    def score(self, terms: bytes, sizes: list[int]) -> None:
        self._bytes[: len(terms)] = terms
        self._sentence.length[0] = len(sizes)
        self._sentence.sizes[: len(sizes)] = sizes
        self._score()


@kernel
def _score(
    sentence: _Sentence, weights: F32, lookup: Lookup, scores: F32x2, tags: Fixed, sparse: Fixed
) -> None:
    length, bags = sentence.length[0], lookup.bags
    for i in range(length):
        bags.bounds[i + 1] = bags.bounds[i] + sentence.sizes[i]
    for term in range(bags.bounds[length]):
        lookup.row_cells[0, term] = sentence.as_cells[2 * term]
        bags.amounts[term] = sentence.as_amounts[2 * term + 1]
    add_up_bags(weights, lookup, 0, scores[:length], tags, sparse)


@kernel
def _decode(length: I64, scores: F32x2, chain: Chain, path: U16, scratch: F32, tags: Fixed) -> None:
    normalise_locally(scores[: length[0]], chain, scratch, tags)
    viterbi(scores[: length[0]], chain, path, tags)
