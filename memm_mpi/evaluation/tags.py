"""Tagging scores: accuracy over tokens, and F1 over chunks as conlleval counts them."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from memm_mpi.corpus import is_chunk_tags, split_tag
from memm_mpi.errors import InputError
from memm_mpi.evaluation.measures import Confusions, commonest, precision_recall_f1, share


def spans(tags: Sequence[str]) -> list[tuple[str, int, int]]:
    """Each chunk as (type, start, stop), covering `tags[start:stop]`.

    As in conlleval, a tag that cannot continue the chunk before it opens a new one.
    """
    chunks: list[tuple[str, int, int]] = []
    open_kind = None
    for index, (role, kind) in enumerate(map(split_tag, tags)):
        if role in "IE" and kind == open_kind:
            chunks[-1] = (kind, chunks[-1][1], index + 1)
        elif role != "O":
            chunks.append((kind, index, index + 1))
        open_kind = kind if role in "BI" else None
    return chunks


class TagScorer:
    def __init__(self) -> None:
        self._pairs: Counter[tuple[str, str]] = Counter()
        # Chunks by type.
        self._gold: Counter[str] = Counter()
        self._predicted: Counter[str] = Counter()
        self._correct: Counter[str] = Counter()

    def add(self, gold: list[str], predicted: list[str]) -> None:
        """Score two taggings of one sentence."""
        if len(gold) != len(predicted):
            raise InputError(f"{len(predicted)} predicted tags for {len(gold)} tokens")
        self._pairs.update(zip(gold, predicted, strict=True))
        gold_spans, predicted_spans = set(spans(gold)), set(spans(predicted))
        self._gold.update(kind for kind, _, _ in gold_spans)
        self._predicted.update(kind for kind, _, _ in predicted_spans)
        self._correct.update(kind for kind, _, _ in gold_spans & predicted_spans)

    def scores(self) -> dict[str, Any]:
        tokens = self._pairs.total()
        right = sum(count for (gold, predicted), count in self._pairs.items() if gold == predicted)
        scores: dict[str, Any] = {"accuracy": share(right, tokens), "tokens": tokens}
        if self._has_chunks():
            counters = (self._correct, self._gold, self._predicted)
            scores |= precision_recall_f1(*(counter.total() for counter in counters))
            scores["types"] = {
                kind: precision_recall_f1(*(counter[kind] for counter in counters))
                | {"support": self._gold[kind]}
                for kind in sorted(self._gold | self._predicted)
            }
        return scores

    def commonest_errors(self, n: int) -> list[dict[str, Any]]:
        errors: Confusions = Counter()
        for (gold, predicted), count in self._pairs.items():
            if gold != predicted:
                errors[(gold,), (predicted,)] = count
        return commonest(errors, n)

    def _has_chunks(self) -> bool:
        # The prediction has a say only where the gold tags are too few to tell, such as all O.
        gold = {tag for tag, _ in self._pairs}
        return is_chunk_tags(gold) or is_chunk_tags(gold | {tag for _, tag in self._pairs})
