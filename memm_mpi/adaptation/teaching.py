"""Giving a model a domain's words, as if its training corpus had held them."""

from collections import Counter
from dataclasses import replace

import numpy as np

from memm_mpi.adaptation.pooling import Tally
from memm_mpi.features.lexicon import WordList
from memm_mpi.features.text.columns import TextColumns
from memm_mpi.model import Model

_DOMAIN_SHARE = 0.1  # The weight of the domain's counts, where the corpus's have 1.
_WORD_LENGTH = 1.6  # The usual mean, in characters.
_PRECEDENTS = 20  # How many known words of its length must be as common as a taught one.
_LEAST_TEXT = 20_000  # A word of a shorter text is not as common as it looks.


def known_words(model: Model) -> dict[str, int]:
    """The count of each, by its spelling as the features read it."""
    columns = model.schema.columns
    spellings = columns.fold("\n".join(columns.known.words)).split()
    counts: Counter[str] = Counter()
    for word, count in zip(spellings, columns.known.counts.tolist(), strict=True):
        counts[word] += count
    return counts


def new_words(model: Model, tally: Tally) -> WordList:
    """Best first, with how often each is a word in the text."""
    known = known_words(model)
    found = [each for word, each in tally.words().items() if word not in known]
    counts = np.rint([each.uses_as_a_word for each in found]).astype(np.int64)
    return WordList([each.spelling for each in found], counts)


def teach(model: Model, tally: Tally) -> Model:
    """The weights stay as they are: they have learned how far to trust a known word."""
    columns = model.schema.columns
    assert isinstance(columns, TextColumns)
    counts = dict(zip(columns.known.words, columns.known.counts.tolist(), strict=True))
    tokens = max(tally.studied, _LEAST_TEXT) / _WORD_LENGTH
    weight = _DOMAIN_SHARE * sum(counts.values()) / tokens
    ceilings = _ceilings(columns.known)
    for word, found in tally.words().items():
        before = counts.get(word, 0)
        raised = before + 1 + int(weight * found.uses_as_a_word)
        counts[word] = max(before, min(raised, ceilings.get(len(word), 1)))
    known = WordList(list(counts), np.array(list(counts.values()), np.int64))
    return replace(model, schema=replace(model.schema, columns=columns.with_known(known)))


def _ceilings(known: WordList) -> dict[int, int]:
    """By length. A commoner word would have features that training never saw, and get cut apart."""
    lengths = np.fromiter(map(len, known.words), np.int64)
    return {
        int(length): max(int(np.sort(known.counts[lengths == length])[-_PRECEDENTS:][0]), 1)
        for length in np.unique(lengths)
    }
