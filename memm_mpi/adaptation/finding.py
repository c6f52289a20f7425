"""Which of a chapter's recurring runs are words. docs/adapting.md gives the reasons."""

import sys
from collections.abc import Iterator

import numpy as np

from memm_mpi.adaptation.chapters import distinct_sentences
from memm_mpi.adaptation.pooling import Evidence, Tally
from memm_mpi.adaptation.repeats import Repeats, find_repeats
from memm_mpi.adaptation.teaching import known_words
from memm_mpi.arrays import F64, U32, to_codes
from memm_mpi.decoding.decoders import TextDecoder
from memm_mpi.errors import InputError
from memm_mpi.model import Model

_COMPOUND_LENGTH = 4  # From here on, a run that the model usually cuts is taken for a compound.
_LOOSE_RATIO = 1 / 8  # A character is loose if its share alone is this much of its share in words.
_LEAST_CHANCE = 0.02  # Less is not worth pooling.


class Finder:
    """Called with a chapter, on any thread."""

    def __init__(self, model: Model) -> None:
        self._decoder = TextDecoder(model)
        if not any(column.startswith("known.") for column in model.schema.templates.columns):
            raise InputError(
                "this model cannot be taught words: none of its templates reads a `known.` column."
                " Train one with the default templates"
            )
        self._fold, self._known = model.schema.columns.fold, known_words(model)
        self._looseness = _looseness(self._known)

    def __call__(self, chapter: str) -> Tally:
        text = "\n".join([*distinct_sentences(chapter), ""])
        return Tally(len(chapter), len(text), dict(self._evidence(text)))

    def _evidence(self, text: str) -> Iterator[tuple[str, Evidence]]:
        folded = self._fold(text)
        codes = to_codes(folded)
        for runs in find_repeats(codes, self._decoder.lattice(text)):
            if_new = self._chances_if_new(runs, codes)
            is_likely = np.maximum(if_new, runs.probability) > _LEAST_CHANCE
            measures = runs.starts, runs.uses, runs.probability, if_new
            rows = zip(*(each[is_likely].tolist() for each in measures), strict=True)
            for start, uses, probability, chance_if_new in rows:
                span = slice(start, start + runs.length)
                # Of a word that it knows, the model is the better judge.
                chance = probability if folded[span] in self._known else chance_if_new
                yield folded[span], Evidence(text[span], uses, uses * chance)

    def _chances_if_new(self, runs: Repeats, codes: U32) -> F64:
        log_odds = (
            8
            + np.log(runs.probability)
            + np.log(runs.independence)
            + 0.75 * np.log(runs.cohesion)
            - 1.3 * min(runs.length, _COMPOUND_LENGTH)
            - 3 / runs.uses
        )
        # A run that starts or ends in a function word recurs because it is a set phrase.
        ends = codes[runs.starts], codes[runs.starts + runs.length - 1]
        looseness = self._looseness[np.array(ends)].max(axis=0)
        log_odds -= looseness * np.log(runs.uses) * (1 - runs.probability)
        chances = np.exp(-np.logaddexp(0, -log_odds))
        return chances if runs.length < _COMPOUND_LENGTH else np.minimum(chances, runs.probability)


def _looseness(known: dict[str, int]) -> F64:
    """By character, from 0 up: how much likelier it is to stand alone than to help form a word."""
    alone = np.zeros(sys.maxunicode + 1)
    singles = {word: count for word, count in known.items() if len(word) == 1}
    alone[to_codes("".join(singles))] = list(singles.values())
    longer = to_codes("".join(word for word in known if len(word) > 1))
    in_words = np.bincount(longer, minlength=len(alone))
    ratios = (alone / max(sum(known.values()), 1)) / ((in_words + 1) / max(len(longer), 1))
    return np.log(np.maximum(ratios / _LOOSE_RATIO, 1))
