"""Segmentation scores over word spans, as the SIGHAN bakeoffs define them."""

from collections import Counter
from collections.abc import Container, Iterator
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from memm_mpi.arrays import Array
from memm_mpi.corpus.tagged_words import TaggedWords
from memm_mpi.errors import InputError
from memm_mpi.evaluation.measures import Confusions, Mistake, commonest, precision_recall_f1, ratio


class WordScorer:
    """A gold word is out of vocabulary (OOV) if `vocabulary` does not hold it.

    Tags are scored too, if both sides of every sentence are `TaggedWords`.
    """

    def __init__(self, vocabulary: Container[str] | None = None) -> None:
        self._vocabulary = vocabulary
        self._gold: Counter[str] = Counter()
        self._correct: Counter[str] = Counter()
        self._predicted = 0
        self._errors: Confusions = Counter()
        self._f1_fractions: list[tuple[int, int]] = []
        self._tagged_fractions: list[tuple[int, int]] = []

    def add(self, gold: list[str], predicted: list[str]) -> list[Mistake]:
        """Score two segmentations of one sentence, neither with whitespace tokens."""
        if sum(map(len, gold)) != sum(map(len, predicted)):
            raise InputError("the gold and predicted words do not cover the same text")
        self._gold.update(gold)
        self._predicted += len(predicted)
        mistakes, correct = [], 0
        for stop, gold_words, predicted_words in _between_shared_cuts(gold, predicted):
            if len(gold_words) == len(predicted_words) == 1:
                self._correct[gold_words[0]] += 1
                correct += 1
            else:
                positions = range(stop - sum(map(len, gold_words)), stop)
                mistakes.append(Mistake(positions, (tuple(gold_words), tuple(predicted_words))))
        self._errors.update(mistake.confusion for mistake in mistakes)
        self._f1_fractions.append((2 * correct, len(gold) + len(predicted)))
        if isinstance(gold, TaggedWords) and isinstance(predicted, TaggedWords):
            agreed = _tagged_spans(gold) & _tagged_spans(predicted)
            self._tagged_fractions.append((2 * len(agreed), len(gold) + len(predicted)))
        return mistakes

    def scores(self) -> dict[str, Any]:
        gold, correct = self._gold.total(), self._correct.total()
        oov_rate = oov_recall = iv_recall = None
        if self._vocabulary is not None:
            unknown = [word for word in self._gold if word not in self._vocabulary]
            oov = sum(self._gold[word] for word in unknown)
            oov_correct = sum(self._correct[word] for word in unknown)
            oov_rate, oov_recall = ratio(oov, gold), ratio(oov_correct, oov)
            iv_recall = ratio(correct - oov_correct, gold - oov)
        return {
            **precision_recall_f1(correct, gold, self._predicted),
            **self._tagged_scores(),
            "oov_rate": oov_rate,
            "oov_recall": oov_recall,
            "iv_recall": iv_recall,
            "gold_words": gold,
            "predicted_words": self._predicted,
        }

    def sentence_fractions(self) -> dict[str, Array]:
        """For each main score, what each sentence adds to its numerator and its denominator."""
        tagged = {"tagged_f1": np.array(self._tagged_fractions)} if self._has_tags() else {}
        return {"f1": np.array(self._f1_fractions), **tagged}

    def commonest_errors(self, n: int) -> list[dict[str, Any]]:
        """Each error is the smallest stretch of text that the two sides cut differently."""
        return commonest(self._errors, n)

    def _has_tags(self) -> bool:
        return len(self._tagged_fractions) == len(self._f1_fractions) > 0

    def _tagged_scores(self) -> dict[str, float]:
        if not self._has_tags():
            return {}
        return {"tagged_f1": ratio(*np.sum(self._tagged_fractions, axis=0).tolist())}


def _tagged_spans(words: TaggedWords) -> set[tuple[tuple[int, int], str]]:
    spans = pairwise(accumulate(map(len, words), initial=0))
    return set(zip(spans, words.tags, strict=True))


def _between_shared_cuts(
    gold: list[str], predicted: list[str]
) -> Iterator[tuple[int, list[str], list[str]]]:
    """Where each stretch ends, and its words by each side."""
    words_before = {cut: n for n, cut in enumerate(accumulate(map(len, predicted)), 1)}
    gold_start = predicted_start = 0
    for gold_stop, cut in enumerate(accumulate(map(len, gold)), 1):
        if predicted_stop := words_before.get(cut):
            yield cut, gold[gold_start:gold_stop], predicted[predicted_start:predicted_stop]
            gold_start, predicted_start = gold_stop, predicted_stop
