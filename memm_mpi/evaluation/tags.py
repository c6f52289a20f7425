"""Tagging scores: accuracy over tokens, and F1 over chunks as conlleval counts them."""

import sys
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from memm_mpi.corpus.schemes import (
    OUTSIDE,
    ChunkTag,
    is_chunk_tags,
    marks_chunks,
    split_tag,
    split_tags,
)
from memm_mpi.errors import InputError
from memm_mpi.evaluation.measures import Confusions, commonest, precision_recall_f1, share

NO_TAG = "(none)"  # Stands for the tag of a token that the prediction lacks.
_STRAYS_NAMED = 5


def spans(tags: Sequence[str]) -> list[tuple[str, int, int]]:
    """Each chunk as (type, start, stop), covering `tags[start:stop]`.

    As in conlleval, a tag that cannot continue the chunk before it opens a new one.
    """
    return _spans(map(split_tag, tags))


def _spans(parts: Iterable[tuple[str, str]]) -> list[tuple[str, int, int]]:
    chunks: list[tuple[str, int, int]] = []
    open_kind = None
    for index, (role, kind) in enumerate(parts):
        if role in "IE" and kind == open_kind:
            chunks[-1] = (kind, chunks[-1][1], index + 1)
        elif role != "O":
            chunks.append((kind, index, index + 1))
        open_kind = kind if role in "BI" else None
    return chunks


class TagScorer:
    def __init__(self) -> None:
        self._pairs: Counter[tuple[str, str]] = Counter()
        # Chunks are counted last, since only the whole tag set shows how to read a tag.
        self._gold: list[tuple[str, ...]] = []
        self._predicted: list[tuple[str, ...]] = []

    def add(self, gold: list[str], predicted: list[str]) -> None:
        """Score two taggings of one sentence."""
        if len(gold) != len(predicted):
            raise InputError(f"{len(predicted)} predicted tags for {len(gold)} tokens")
        self._pairs.update(zip(gold, predicted, strict=True))
        self._gold.append(tuple(sys.intern(str(tag)) for tag in gold))
        self._predicted.append(tuple(sys.intern(str(tag)) for tag in predicted))

    def scores(self) -> dict[str, Any]:
        """Among chunk tags, one that is none counts as O, with a warning."""
        tokens = self._pairs.total()
        right = sum(count for (gold, predicted), count in self._pairs.items() if gold == predicted)
        scores: dict[str, Any] = {"accuracy": share(right, tokens), "tokens": tokens}
        gold = {tag for tag, _ in self._pairs}
        tags = gold | {tag for _, tag in self._pairs if tag != NO_TAG}
        # The prediction has a say only where the gold tags are too few to tell, such as all O.
        if marks_chunks(gold, self._gold) or is_chunk_tags(tags):
            parts = split_tags(tags)
            if strays := sorted(tags.difference(parts)):
                warnings.warn(_describe_strays(strays), stacklevel=2)
            scores |= self._chunk_scores(parts)
        return scores

    def commonest_errors(self, n: int) -> list[dict[str, Any]]:
        errors: Confusions = Counter()
        for (gold, predicted), count in self._pairs.items():
            if gold != predicted:
                errors[(gold,), (predicted,)] = count
        return commonest(errors, n)

    def _chunk_scores(self, parts: Mapping[str, ChunkTag]) -> dict[str, Any]:
        correct, gold, predicted = counters = [Counter[str]() for _ in range(3)]
        for taggings in zip(self._gold, self._predicted, strict=True):
            wanted, found = (
                set(_spans(parts.get(tag, OUTSIDE) for tag in tags)) for tags in taggings
            )
            correct.update(kind for kind, _, _ in wanted & found)
            gold.update(kind for kind, _, _ in wanted)
            predicted.update(kind for kind, _, _ in found)
        types = {
            kind: precision_recall_f1(*(counter[kind] for counter in counters))
            | {"support": gold[kind]}
            for kind in sorted(gold | predicted)
        }
        return precision_recall_f1(*(counter.total() for counter in counters)) | {"types": types}


def _describe_strays(strays: list[str]) -> str:
    names = ", ".join(repr(tag[:40]) for tag in strays[:_STRAYS_NAMED])
    more = f" and {len(strays) - _STRAYS_NAMED:,} more" if len(strays) > _STRAYS_NAMED else ""
    return f"not a chunk tag, so counted as O in the span scores: {names}{more}"
