"""The compiled path from a line of text to its words."""

import codecs
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import (
    F32,
    F64,
    I64,
    U8,
    U16,
    U32,
    F32x2,
    U32x2,
    U64x2,
    signed,
    to_codes,
    to_text,
)
from memm_mpi.corpus.labels import LabelSet
from memm_mpi.decoding.gaps import CUT, FREE, JOIN, TIED
from memm_mpi.decoding.matching import (
    bars_a_word,
    favour_words,
    find_matches,
    force_words,
    new_matches,
    soft_bonuses,
)
from memm_mpi.decoding.rules import (
    SPACE,
    apply_overrides,
    find_overrides,
    mark_gaps,
    model_flags,
    needs_overrides,
)
from memm_mpi.decoding.weights import (
    IndexedWeights,
    RowScratch,
    find_rows,
    index_weights,
    row_scratch,
)
from memm_mpi.decoding.word_viterbi import Edges, lay_edges, new_edges, viterbi_with_edges
from memm_mpi.features.padding import PAD
from memm_mpi.features.scoring import Lookup, add_up_scores, new_scores
from memm_mpi.features.text.columns import ProviderStates, TextColumns, derive_passage
from memm_mpi.kernels import Fixed, inline, kernel
from memm_mpi.kernels.vector import load, store
from memm_mpi.lattice.chain import Chain, make_chain, normalise_locally
from memm_mpi.lattice.viterbi import viterbi
from memm_mpi.model import Model

_USUAL_LENGTH = 20_000  # A longer line gets a workspace of its own, which is not kept.
_NEWLINE = ord("\n")
# The fields of a stream's cursor. The kernel sets `_REACHED`, to how far in the text it got.
_START, _STOP, _REACHED, _OVERRIDE_COUNT = range(4)


class Engine(NamedTuple):
    flags: U8
    providers: ProviderStates
    column_count: int
    weights: IndexedWeights
    chain: Chain
    ends_word: U8  # By tag.
    barred: F32x2  # (gap, tag): minus infinity for the tags that the gap rules out, and else 0.
    bonuses: F32  # Of a soft word, by its length.


def make_engine(model: Model, rules: frozenset[str]) -> Engine:
    schema, used = model.schema, model.schema.templates.columns
    assert isinstance(schema.columns, TextColumns)
    return Engine(
        model_flags(rules, schema.columns.known),
        schema.columns.states(used),
        len(schema.columns.derived(used)),
        index_weights(model)[0],
        make_chain(model.model_type, model.transitions.scores, model.transitions.legal),
        schema.labels.has_role("ES").view(np.uint8),
        _barred_tags(schema.labels),
        soft_bonuses(model.temperature),
    )


def _barred_tags(labels: LabelSet) -> F32x2:
    """CUT and JOIN bear on the character after the gap, and TIED on the one before it."""
    barred = np.zeros((4, len(labels)), np.float32)
    for gap, roles in (CUT, "IE"), (JOIN, "BS"), (TIED, "BE"):
        barred[gap, labels.has_role(roles)] = -np.inf
    return barred


class _Workspace(NamedTuple):
    gaps: U8
    matches: U32x2
    # From here on whitespace is left out: the model was trained without it.
    codes: U32
    origins: U32  # Where each character stands in the text.
    columns: U32x2
    costs: F64
    row_scratch: RowScratch
    lookup: Lookup
    scores: F32x2
    edges: Edges
    path: U16
    scratch: F32


class _Stream(NamedTuple):
    text: U32
    cursor: I64
    overrides: U8
    output: U32
    delimiter: U32
    by_lines: bool  # Or else the text is one sentence, and its whitespace is kept as tokens.


def _workspace(engine: Engine, size: int) -> _Workspace:
    padded, tags = size + 2 * engine.weights.plan.radius, len(engine.ends_word)
    row_cells = np.empty((len(engine.weights.index_bounds) - 1, padded), np.uint32)
    return _Workspace(
        gaps=np.empty(size + 1, np.uint8),
        matches=new_matches(size),
        codes=np.empty(size, np.uint32),
        origins=np.empty(size, np.uint32),
        columns=np.full((engine.column_count, padded), PAD, np.uint32),
        costs=np.empty(size + 1),
        row_scratch=row_scratch(engine.weights, padded),
        lookup=Lookup(engine.weights.plan.strips, row_cells, engine.weights.sparse),
        scores=new_scores(size, tags),
        edges=new_edges(size),
        path=np.empty(size, np.uint16),
        scratch=np.empty(tags, np.float32),
    )


class Cutter:
    """One thread's buffers, with the kernels bound to them."""

    def __init__(self, engine: Engine, prefixes: U64x2) -> None:
        self.prefixes = prefixes  # Of the user's words.
        self._engine, self._work = engine, _workspace(engine, _USUAL_LENGTH)
        self._constants = len(engine.ends_word), engine.weights.is_sparse
        text, output = np.empty(_USUAL_LENGTH, np.uint32), np.empty(2 * _USUAL_LENGTH, np.uint32)
        cursor, self._overrides = np.zeros(4, np.int64), np.empty(_USUAL_LENGTH + 1, np.uint8)
        stream = _Stream(text, cursor, self._overrides, output, to_codes("\0"), by_lines=False)
        self._cut = _cut.bind(engine, prefixes, self._work, stream, *self._constants)
        self._input, self._output = text.data.cast("B"), output.data
        self._cursor = cursor.data

    def cut(self, text: str) -> list[str] | None:
        """The tokens, or None if the text is one for `cut_with` or `score`."""
        size = len(text)
        if not 0 < size <= _USUAL_LENGTH:
            return None
        self._input[: 4 * size] = codecs.utf_32_le_encode(text, "surrogatepass")[0]
        self._cursor[_STOP] = size
        written = self._cut()
        if not written:
            return None
        return codecs.utf_32_le_decode(self._output[:written], "surrogatepass")[0].split("\0")

    def cut_with(self, text: str, rules: frozenset[str]) -> list[str] | None:
        """As `cut`, for a text that the rare rules bear on. None if it is one for `score`."""
        if len(text) > _USUAL_LENGTH or "\0" in text:
            return None
        self._overrides[: len(text) + 1] = find_overrides(text, to_codes(text), rules)
        try:
            self._cursor[_OVERRIDE_COUNT] = len(text) + 1
            return self.cut(text)
        finally:
            self._cursor[_OVERRIDE_COUNT] = 0

    def cut_lines(
        self, lines: str, delimiter: str, otherwise: Callable[[str], str]
    ) -> Iterator[str]:
        """Whole lines with their words delimited. Those that `cut` declines go to `otherwise`."""
        text, cursor = to_codes(lines), np.zeros(4, np.int64)
        cursor[_STOP] = len(lines)
        output = np.empty(len(text) * (1 + len(delimiter)), np.uint32)
        stream = _Stream(text, cursor, self._overrides, output, to_codes(delimiter), by_lines=True)
        cut = _cut.bind(self._engine, self.prefixes, self._work, stream, *self._constants)
        while True:
            yield to_text(output[: cut()])
            declined = cursor[_REACHED]
            if declined == len(lines):
                return
            end = lines.index("\n", declined)
            yield otherwise(lines[declined:end])
            cursor[_START] = end + 1

    def score(self, codes: U32, overrides: U8, prefixes: U64x2) -> tuple[F32x2, I64, U32x2]:
        """The scores, under all rules, of the characters that the model sees; their places in the
        text; and the matches of the user's words."""
        work = self._work if len(codes) <= _USUAL_LENGTH else _workspace(self._engine, len(codes))
        counts = np.zeros(2, np.int64)
        _score(self._engine, prefixes, work, codes, overrides, counts, *self._constants)
        matches, size = counts
        origins = work.origins[:size].astype(np.int64)
        return work.scores[:size].copy(), origins, work.matches[:matches].copy()


@inline
def _mark_text(engine: Engine, prefixes: U64x2, work: _Workspace, text: U32, overrides: U8) -> int:
    """Settle the gaps, from the weakest rule to the strongest. Returns the number of matches."""
    mark_gaps(engine.flags, text, work.gaps)
    count = find_matches(prefixes, text, work.gaps, work.matches)
    apply_overrides(overrides, work.gaps)
    force_words(work.matches[:count], overrides, work.gaps)
    favour_words(work.matches[:count], work.gaps)
    return count


@inline
def _score_text(engine: Engine, work: _Workspace, text: U32, tags: int, sparse: int) -> int:
    gaps, weights, radius = work.gaps, engine.weights, engine.weights.plan.radius
    size = 0
    for i in range(len(text)):
        if not engine.flags[text[i]] & SPACE or gaps[i] == JOIN or gaps[i + 1] == JOIN:
            work.codes[size], work.origins[size] = text[i], i
            size += 1

    derive_passage(engine.providers, 0, work.codes[:size], work.columns, radius, work.costs)
    for column in range(len(work.columns)):
        for i in range(radius + size, 2 * radius + size):
            work.columns[column, i] = PAD
    find_rows(weights, work.columns, size + 2 * radius, work.row_scratch, work.lookup.row_cells)
    scores = work.scores[:size]
    add_up_scores(weights.vector, work.lookup, radius, scores, tags, sparse)
    normalise_locally(scores, engine.chain, work.scratch, tags)

    for i in range(1, size):
        at = work.origins[i]
        gap = signed(gaps[at])
        if gap != JOIN and engine.flags[text[at]] & SPACE:
            gap = CUT
        if gap != FREE:
            row = (i - (gap == TIED)) * tags
            store(scores, row, load(scores, row, tags) + load(engine.barred, gap * tags, tags))
    return size


@kernel
def _score(
    engine: Engine,
    prefixes: U64x2,
    work: _Workspace,
    text: U32,
    overrides: U8,
    counts: I64,
    tags: Fixed,
    sparse: Fixed,
) -> None:
    counts[0] = _mark_text(engine, prefixes, work, text, overrides)
    counts[1] = _score_text(engine, work, text, tags, sparse)


@kernel
def _cut(
    engine: Engine, prefixes: U64x2, work: _Workspace, stream: _Stream, tags: Fixed, sparse: Fixed
) -> int:
    """Cut up to the first line that is too long, lacks its overrides or has a word that is barred.

    Returns the output's length.
    """
    start, stop, written = stream.cursor[_START], stream.cursor[_STOP], 0
    overrides = stream.overrides[: stream.cursor[_OVERRIDE_COUNT]]
    while start < stop:
        end = start if stream.by_lines else stop
        while end < stop and stream.text[end] != _NEWLINE:
            end += 1
        line = stream.text[start:end]
        if len(line) > len(work.codes) or (
            not len(overrides) and needs_overrides(engine.flags, line)
        ):
            break
        matches = work.matches[: _mark_text(engine, prefixes, work, line, overrides)]
        if bars_a_word(matches):
            break
        size = _score_text(engine, work, line, tags, sparse)
        scores = work.scores[:size]
        if len(matches):
            lay_edges(scores, engine.chain, matches, work.origins, engine.bonuses, work.edges)
            viterbi_with_edges(scores, engine.chain, work.edges, work.path, tags)
        else:
            viterbi(scores, engine.chain, work.path, tags)
        output = stream.output[written:]
        if stream.by_lines:
            written += _write_words(work, engine.ends_word, size, stream.delimiter, output)
        else:
            written += _write_tokens(work, engine.ends_word, size, line, output)
        start = end + 1
    stream.cursor[_REACHED] = min(start, stop)
    return written


@inline
def _write_words(work: _Workspace, ends_word: U8, size: int, delimiter: U32, output: U32) -> int:
    # The delimiter is always written, and kept only at a word's end: no branch to mispredict.
    at, width = np.uint64(0), np.uint64(len(delimiter))
    for i in range(size):
        output[at] = work.codes[i]
        at += np.uint64(1)
        for k in range(width):
            output[at + k] = delimiter[k]
        at += width * np.uint64(ends_word[work.path[i]] & (i + 1 < size))
    output[at] = _NEWLINE
    return signed(at) + 1


@inline
def _write_tokens(work: _Workspace, ends_word: U8, size: int, text: U32, output: U32) -> int:
    """All of the text, with NUL between tokens."""
    gap = CUT
    for i in range(size):
        work.gaps[work.origins[i]] = gap  # A word may start in whitespace, if that bears a mark.
        gap = work.gaps[work.origins[i] + 1] = CUT * ends_word[work.path[i]]
    at = np.uint64(0)
    for i in range(len(text)):
        output[at], output[at + np.uint64(1)] = text[i], 0
        at += np.uint64(1 + (work.gaps[i + 1] == CUT))
    return signed(at) - 1
