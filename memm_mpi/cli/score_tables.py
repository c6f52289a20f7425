"""What `evaluate` prints for people."""

from collections.abc import Iterator, Sequence
from typing import Any

from memm_mpi.cli.rendering import table


def score_tables(scores: dict[str, Any]) -> Iterator[str]:
    yield table((name, _shown(each)) for name, each in _numbers(scores).items())
    if types := scores.get("types"):
        rows = ([name, *map(_shown, each.values())] for name, each in types.items())
        yield table([["type", *next(iter(types.values()))], *rows])
    if "missed" in scores:
        for fault in "missed", "spurious":
            chunks = ([each["count"], each["type"], each["text"]] for each in scores[fault])
            yield table([[fault, "type", "text"], *chunks])
    elif errors := scores.get("errors"):
        yield _error_table(errors, "count", "predicted")


def comparison_tables(scores: dict[str, Any], names: Sequence[str]) -> Iterator[str]:
    a, b = scores["a"], scores["b"]
    yield table(zip("AB", names, strict=True))
    yield _side_by_side("", _numbers(a), _numbers(b))
    if a.get("types") or b.get("types"):
        yield _side_by_side("f1 by type", _f1_by_type(a), _f1_by_type(b))
    leads = (
        [name, f"{lead['value']:+.4f}", f"{lead['low']:+.4f} to {lead['high']:+.4f}"]
        for name, lead in scores["difference"].items()
    )
    yield table([["", "B - A", "95% interval"], *leads])
    for change, culprit in ("mended", "A"), ("broke", "B"):
        if change in scores:
            yield _error_table(scores[change], change, culprit)


def _numbers(scores: dict[str, Any]) -> dict[str, float]:
    return {name: each for name, each in scores.items() if isinstance(each, int | float)}


def _f1_by_type(scores: dict[str, Any]) -> dict[str, float]:
    return {name: each["f1"] for name, each in scores.get("types", {}).items()}


def _side_by_side(heading: str, a: dict[str, float], b: dict[str, float]) -> str:
    rows = ([name, _shown(a.get(name, "-")), _shown(b.get(name, "-"))] for name in a | b)
    return table([[heading, "A", "B"], *rows])


def _error_table(errors: list[dict[str, Any]], counted: str, culprit: str) -> str:
    rows = ([each["count"], " ".join(each["gold"]), " ".join(each["predicted"])] for each in errors)
    return table([[counted, "gold", culprit], *rows])


def _shown(value: object) -> str:
    return f"{value:.4f}" if isinstance(value, float) else str(value)
