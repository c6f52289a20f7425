"""Carrying a prediction over to a gold text that differs from its own in places."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import accumulate, pairwise, takewhile

# difflib is worse than linear, so a longer disputed stretch is left unmatched.
_LONGEST_DIFF = 1_000


def align(gold: Sequence[str], predicted: Sequence[str]) -> dict[int, int]:
    """For positions in `predicted`, the position of the same item in `gold`, in order."""
    head = _shared_prefix(gold, predicted)
    tail = _shared_prefix(gold[head:][::-1], predicted[head:][::-1])
    gold_stop, predicted_stop = len(gold) - tail, len(predicted) - tail
    runs = [(0, 0, head)]
    if max(gold_stop, predicted_stop) - head <= _LONGEST_DIFF:
        matcher = SequenceMatcher(None, predicted[head:predicted_stop], gold[head:gold_stop])
        runs += [
            (head + start, head + gold_start, stop - start)
            for _, start, stop, gold_start, gold_end in matcher.get_opcodes()
            if stop - start == gold_end - gold_start
        ]
    elif gold_stop == predicted_stop:
        runs.append((head, head, gold_stop - head))
    runs.append((predicted_stop, gold_stop, tail))
    return {start + i: gold_start + i for start, gold_start, size in runs for i in range(size)}


def recut(text: str, words: list[str]) -> list[str]:
    """`text`, cut wherever `words` cut their own version of it."""
    position = align(text, "".join(words))
    cuts = {0, len(text)}
    for start, stop in pairwise([0, *accumulate(map(len, words))]):
        cuts |= {position.get(start, 0), position.get(stop - 1, -1) + 1}
    return [text[start:stop] for start, stop in pairwise(sorted(cuts))]


def _shared_prefix(left: Sequence[str], right: Sequence[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, left, right)))
