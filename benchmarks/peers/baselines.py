"""Three segmenters that need no optimiser."""

import math
from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import chain, repeat
from pathlib import Path

from benchmarks.corpora import Cut
from benchmarks.peers import bmes, features

_SMOOTHING = 0.1  # Added to each count, as the unpenalised weight of an unseen pair is -inf.


def maximum_matching(words: set[str]) -> Cut:
    """The bakeoff's baseline: from the left, always the longest known word."""
    longest = max(map(len, words))

    def cut(text: str) -> Iterator[str]:
        while text:
            length = next((n for n in range(longest, 1, -1) if text[:n] in words), 1)
            yield text[:length]
            text = text[length:]

    return cut


def hidden_markov_model(corpus: Path) -> Cut:
    """Each tag emits a character."""
    texts, taggings = zip(*bmes.read(corpus), strict=True)
    text, tags = features.fold("".join(texts)), "".join(taggings)
    pairs, totals, alphabet = Counter(zip(text, tags, strict=True)), Counter(tags), len(set(text))
    transitions = bmes.count_transitions(taggings)

    def emissions(char: str) -> list[float]:
        return [math.log((pairs[char, tag] + 1) / (totals[tag] + alphabet)) for tag in bmes.TAGS]

    return bmes.cutter(
        lambda text: bmes.viterbi(list(map(emissions, features.fold(text))), transitions)
    )


def softmax_per_template(corpus: Path, templates: features.Templates) -> Cut:
    """Each template is fitted alone, and decoding sums their weights.

    With one template the likeliest weights are the log counts, up to a constant for each value.
    """
    examples, pairs = list(bmes.read(corpus)), Counter()
    for text, tags in examples:
        found = features.of_text(text, templates)
        pairs.update(chain.from_iterable(map(zip, found, map(repeat, tags))))
    transitions = bmes.count_transitions(tags for _, tags in examples)

    @cache
    def weights(feature: str) -> list[float]:
        return [math.log(pairs[feature, tag] + _SMOOTHING) for tag in bmes.TAGS]

    def tag(text: str) -> str:
        by_position = (map(weights, each) for each in features.of_text(text, templates))
        scores = [list(map(sum, zip(*rows, strict=True))) for rows in by_position]
        return bmes.viterbi(scores, transitions)

    return bmes.cutter(tag)
