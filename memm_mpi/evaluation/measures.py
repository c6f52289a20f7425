"""The arithmetic that both scorers share."""

from collections import Counter
from typing import Any, NamedTuple, TypeAlias

Confusion: TypeAlias = tuple[tuple[str, ...], tuple[str, ...]]  # The gold's, and the prediction's.
Confusions: TypeAlias = Counter[Confusion]


class Mistake(NamedTuple):
    positions: range  # In its sentence.
    confusion: Confusion


def ratio(part: int, whole: int) -> float:
    return part / whole if whole else 0.0


def precision_recall_f1(correct: int, gold: int, predicted: int) -> dict[str, float]:
    return {
        "precision": ratio(correct, predicted),
        "recall": ratio(correct, gold),
        "f1": ratio(2 * correct, gold + predicted),
    }


def commonest(errors: Confusions, n: int) -> list[dict[str, Any]]:
    return [
        {"gold": list(gold), "predicted": list(predicted), "count": count}
        for (gold, predicted), count in errors.most_common(n)
    ]
