"""The gaps of raw text that are most worth a person's time.

A question is about a pair of neighbouring characters, since an answer carries over to the other
places where that pair stands. So its worth is the number of errors to be expected at all of them.
It is asked at the pair's most typical place: the answer at an odd one would mislead at the rest.
"""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from memm_mpi import limits
from memm_mpi.adaptation.chapters import chapters, distinct_sentences
from memm_mpi.arrays import F64, I64, U32, Array, bounds_of, to_codes, to_text
from memm_mpi.corpus.segmented import GAP_AFTER, NOT_KNOWN, Segmented, is_space
from memm_mpi.decoding.decoders import TextDecoder
from memm_mpi.errors import InputError
from memm_mpi.model import Model

_LONGEST_SENTENCE = 500
_CERTAINTY = 1e-6  # A cut's probability is nearer than this to 0 or 1 if a rule settles it.
_LEAST_DOUBT = 0.02
_BOND_WEIGHT = 4.0  # The log odds that a cut loses, between characters that always stand together.
_QUESTIONS_HELD = 5 * limits.SPOTS  # From one chapter to the next. This bounds the memory.
_CODE_BITS = 21


class Suggestion(NamedTuple):
    sentence: str
    gaps: list[int]  # The offset of the character after each.

    def marks(self) -> str:
        """One for each inner gap, as partly labelled text has them."""
        return "".join("?" if gap in self.gaps else " " for gap in range(1, len(self.sentence)))


class _Questions(NamedTuple):
    pairs: I64
    worths: F64
    # The rest describe the place to ask at.
    local_worths: F64  # In that place's chapter alone.
    sentences: Array  # Of strings.
    gaps: I64

    def take(self, rows: Array) -> "_Questions":
        columns: list[Array] = [column[rows] for column in self]
        return _Questions(*columns)


def suggest(
    model: Model,
    texts: Iterable[str],
    spots: int,
    progress: Callable[[int], object] = lambda characters: None,
    answered: Iterable[Segmented] = (),
) -> list[Suggestion]:
    """Sentences with `spots` gaps in all, or as many as are in doubt. The best come first.

    No pair is asked about whose gap is labelled somewhere in `answered`.
    """
    decoder, settled = TextDecoder(model), _labelled_pairs(answered, model)
    held: list[_Questions] = []
    for chapter in chapters(texts):
        if sentences := list(dict.fromkeys(_sentences(chapter, decoder))):
            questions = _questions(sentences, model, decoder)
            held = [_pool([*held, questions.take(~np.isin(questions.pairs, settled))])]
        progress(len(chapter))
    if not held:
        raise InputError("there is no text to suggest gaps from")

    best = held[0]
    by_sentence: dict[str, list[int]] = {}
    for sentence, gap in zip(best.sentences[:spots], best.gaps[:spots].tolist(), strict=True):
        by_sentence.setdefault(sentence, []).append(gap)
    return [Suggestion(sentence, sorted(gaps)) for sentence, gaps in by_sentence.items()]


def _labelled_pairs(corpus: Iterable[Segmented], model: Model) -> I64:
    pairs = np.empty(0, np.int64)
    for part in corpus:
        is_labelled = GAP_AFTER[part.tags] != NOT_KNOWN
        is_labelled[np.cumsum(part.lengths) - 1] = False  # No pair spans two sentences.
        codes = to_codes(model.schema.columns.fold(to_text(part.codes)))
        pairs = np.union1d(pairs, _pairs(codes)[is_labelled[:-1]])
    return pairs


def _pairs(codes: U32) -> I64:
    """One number for each character and the next."""
    return codes[:-1].astype(np.int64) << _CODE_BITS | codes[1:]


def _sentences(chapter: str, decoder: TextDecoder) -> Iterator[str]:
    for sentence in distinct_sentences(chapter):
        if len(sentence) <= _LONGEST_SENTENCE:
            yield sentence
            continue
        # Between words, since training takes a line's ends for boundaries.
        tokens = decoder.tokenize(sentence)
        for _, run in groupby(tokens, lambda token: token[1] // _LONGEST_SENTENCE):
            yield "".join(word for word, _, _ in run)[: 2 * _LONGEST_SENTENCE]


def _questions(sentences: list[str], model: Model, decoder: TextDecoder) -> _Questions:
    """One for each pair that is in doubt somewhere in these sentences."""
    text = "\n".join(sentences)
    codes = to_codes(model.schema.columns.fold(text))
    cuts = decoder.lattice(text).cut_probabilities()
    gaps = _open_gaps(codes, cuts)
    log_odds = np.log(cuts[gaps] / (1 - cuts[gaps]))

    pairs, numbers, counts = np.unique(_pairs(codes), return_inverse=True, return_counts=True)
    numbers = numbers[gaps - 1]
    # From 0 to 1, how far the two characters keep together elsewhere in the text.
    uses = np.bincount(codes)
    bonds = (counts[numbers] - 1) / np.sqrt(uses[codes[gaps - 1]] * uses[codes[gaps]])
    worths = _sums(_doubts(log_odds, bonds), numbers)

    typical = _nearest_to_mean(log_odds, numbers)
    typical = typical[worths[numbers[typical]] > 0]
    asked, gaps = numbers[typical], gaps[typical]
    starts = bounds_of(np.array([len(sentence) + 1 for sentence in sentences]))
    homes = np.searchsorted(starts, gaps, "right") - 1
    places = np.array(sentences, object)[homes], gaps - starts[homes]
    return _Questions(pairs[asked], worths[asked], worths[asked], *places)


def _open_gaps(codes: U32, cuts: F64) -> I64:
    """The offsets of those that neither whitespace nor a rule has settled."""
    spaces = is_space(codes)
    is_open = np.minimum(cuts, 1 - cuts)[1:-1] > _CERTAINTY
    return 1 + np.flatnonzero(is_open & ~spaces[:-1] & ~spaces[1:])


def _doubts(log_odds: F64, bonds: F64) -> F64:
    """The chance that the model is wrong. It is too sure in cutting new words, which have bonds."""
    lead = np.sign(log_odds) * (log_odds - _BOND_WEIGHT * bonds)
    doubts = 1 / (1 + np.exp(lead))
    return np.where(doubts < _LEAST_DOUBT, 0, doubts)


def _sums(values: F64, groups: I64) -> F64:
    return np.bincount(groups, values).astype(np.float64)


def _nearest_to_mean(values: F64, groups: I64) -> I64:
    """The index of one value in each group."""
    means = _sums(values, groups)[groups] / np.bincount(groups)[groups]
    order = np.argsort(np.abs(values - means), kind="stable")
    return order[np.unique(groups[order], return_index=True)[1]]


def _pool(parts: list[_Questions]) -> _Questions:
    """By falling worth. Each pair keeps its place in the chapter where it is worth the most."""
    joined = _Questions(*map(np.concatenate, zip(*parts, strict=True)))
    joined = joined.take(np.argsort(-joined.local_worths, kind="stable"))
    _, firsts, numbers = np.unique(joined.pairs, return_index=True, return_inverse=True)
    pooled = joined.take(firsts)._replace(worths=_sums(joined.worths, numbers))
    return pooled.take(np.argsort(-pooled.worths, kind="stable")[:_QUESTIONS_HELD])
