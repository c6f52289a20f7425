"""Tagging scores: accuracy over tokens, and F1 over chunks as conlleval counts them."""

import sys
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from memm_mpi.arrays import Array
from memm_mpi.corpus.labels import LabelSet, Spans
from memm_mpi.corpus.schemes import is_chunk_tags, marks_chunks, split_tags
from memm_mpi.corpus.tagged import are_characters
from memm_mpi.errors import InputError
from memm_mpi.evaluation.measures import Confusions, Mistake, commonest, precision_recall_f1, ratio

NO_TAG = "(none)"  # Stands for the tag of a token that the prediction lacks.
_STRAYS_NAMED = 5


def spans(tags: Sequence[str]) -> list[tuple[str, int, int]]:
    """Each chunk as (type, start, stop), covering `tags[start:stop]`."""
    labels = LabelSet(tuple(set(tags)))
    found = zip(*(each.tolist() for each in labels.spans(_path(labels, [tags]))), strict=True)
    return [(labels.types[kind], start, stop) for start, stop, kind in found]


def count_spans(labels: LabelSet, gold: Array, predicted: Array) -> Array:
    """For each type, how many spans are correct, gold and predicted."""
    wanted, found = labels.spans(gold), labels.spans(predicted)
    counted = found.types[found.are_among(wanted)], wanted.types, found.types
    return np.column_stack([np.bincount(types, None, len(labels.types)) for types in counted])


def _path(labels: LabelSet, sentences: Iterable[Sequence[str]]) -> Array:
    numbers = {name: number for number, name in enumerate(labels.names)}
    ended = (tag for tags in sentences for tag in (*tags, NO_TAG))
    return np.array([numbers.get(tag, len(labels)) for tag in ended], np.int64)


class TagScorer:
    def __init__(self) -> None:
        self._pairs: Counter[tuple[str, str]] = Counter()
        # Chunks are counted last, since only the whole tag set shows how to read a tag.
        self._gold: list[tuple[str, ...]] = []
        self._predicted: list[tuple[str, ...]] = []
        self._mistaken: dict[int, Sequence[str]] = {}  # Tokens, by the number of their sentence.
        self._has_tokens = False

    def add(
        self, gold: list[str], predicted: list[str], tokens: Sequence[str] = ()
    ) -> list[Mistake]:
        """Score two taggings of one sentence. With its tokens, wrong chunks can be quoted."""
        if len(gold) != len(predicted):
            raise InputError(f"{len(predicted)} predicted tags for {len(gold)} tokens")
        self._has_tokens |= bool(tokens)
        if tokens and gold != predicted:
            self._mistaken[len(self._gold)] = tokens
        self._pairs.update(zip(gold, predicted, strict=True))
        self._gold.append(tuple(sys.intern(str(tag)) for tag in gold))
        self._predicted.append(tuple(sys.intern(str(tag)) for tag in predicted))
        return [
            Mistake(range(position, position + 1), ((wanted,), (found,)))
            for position, (wanted, found) in enumerate(zip(gold, predicted, strict=True))
            if wanted != found
        ]

    def scores(self) -> dict[str, Any]:
        """Among chunk tags, one that is none counts as O, with a warning."""
        tokens = self._pairs.total()
        right = sum(count for (gold, predicted), count in self._pairs.items() if gold == predicted)
        scores: dict[str, Any] = {"accuracy": ratio(right, tokens), "tokens": tokens}
        if tags := self._chunk_tags():
            if strays := sorted(tags.difference(split_tags(tags))):
                warnings.warn(_describe_strays(strays), stacklevel=2)
            scores |= self._chunk_scores(LabelSet(tuple(tags)))
        return scores

    def sentence_fractions(self) -> dict[str, Array]:
        """For each main score, what each sentence adds to its numerator and its denominator."""
        pairs = zip(self._gold, self._predicted, strict=True)
        right = [sum(map(str.__eq__, gold, predicted)) for gold, predicted in pairs]
        fractions = {"accuracy": np.column_stack([right, list(map(len, self._gold))])}
        if tags := self._chunk_tags():
            fractions["f1"] = self._f1_fractions(LabelSet(tuple(tags)))
        return fractions

    def commonest_errors(self, n: int) -> list[dict[str, Any]]:
        errors: Confusions = Counter()
        for (gold, predicted), count in self._pairs.items():
            if gold != predicted:
                errors[(gold,), (predicted,)] = count
        return commonest(errors, n)

    def commonest_wrong_chunks(self, n: int) -> dict[str, list[dict[str, Any]]]:
        """The gold's chunks that were `missed`, and the prediction's that are `spurious`."""
        if not (self._has_tokens and (tags := self._chunk_tags())):
            return {}
        labels = LabelSet(tuple(tags))
        tokens = [token for each in self._mistaken.values() for token in (*each, "")]
        separator = "" if are_characters(set(tokens) - {""}) else " "
        wanted, found = (
            labels.spans(_path(labels, (side[number] for number in self._mistaken)))
            for side in (self._gold, self._predicted)
        )

        def lacking(some: Spans, others: Spans) -> list[dict[str, Any]]:
            wrong = np.column_stack(some)[~some.are_among(others)].tolist()
            counts = Counter((separator.join(tokens[a:b]), kind) for a, b, kind in wrong)
            return [
                {"text": text, "type": labels.types[kind], "count": count}
                for (text, kind), count in counts.most_common(n)
            ]

        return {"missed": lacking(wanted, found), "spurious": lacking(found, wanted)}

    def _chunk_tags(self) -> set[str]:
        """All the tags, or none if they do not mark chunks."""
        gold = {tag for tag, _ in self._pairs}
        tags = gold | {tag for _, tag in self._pairs if tag != NO_TAG}
        # The prediction has a say only where the gold tags are too few to tell, such as all O.
        return tags if marks_chunks(gold, self._gold) or is_chunk_tags(tags) else set()

    def _f1_fractions(self, labels: LabelSet) -> Array:
        wanted, found = (
            labels.spans(_path(labels, side)) for side in (self._gold, self._predicted)
        )
        sentences = len(self._gold)
        sentence_at = np.repeat(np.arange(sentences), [len(tags) + 1 for tags in self._gold])
        counted = found.starts[found.are_among(wanted)], wanted.starts, found.starts
        correct, gold, predicted = (np.bincount(sentence_at[at], None, sentences) for at in counted)
        return np.column_stack([2 * correct, gold + predicted])

    def _chunk_scores(self, labels: LabelSet) -> dict[str, Any]:
        counts = count_spans(labels, _path(labels, self._gold), _path(labels, self._predicted))
        types = {
            name: precision_recall_f1(correct, gold, predicted) | {"support": gold}
            for name, (correct, gold, predicted) in zip(labels.types, counts.tolist(), strict=True)
            if gold or predicted
        }
        return precision_recall_f1(*counts.sum(axis=0).tolist()) | {"types": types}


def _describe_strays(strays: list[str]) -> str:
    names = ", ".join(repr(tag[:40]) for tag in strays[:_STRAYS_NAMED])
    more = f" and {len(strays) - _STRAYS_NAMED:,} more" if len(strays) > _STRAYS_NAMED else ""
    return f"not a chunk tag, so counted as O in the span scores: {names}{more}"
