"""Decoding by brute force, from nothing but what `inspect --dump` prints."""

import math
import re
from collections import defaultdict
from itertools import pairwise, product

from tests.support import cli


def unescaped(field):
    return field.encode("latin-1", "backslashreplace").decode("unicode_escape")


class Reference:
    def __init__(self, path, model_type, temperature):
        self.model_type, self.temperature = model_type, temperature
        lines = cli("inspect", path, "--dump").stdout.splitlines()[1:]
        rows = [[*map(unescaped, line.split("\t"))] for line in lines]
        self.weights = {(name, value, tag): float(weight) for name, value, tag, weight in rows}
        self.templates = sorted({row[0] for row in rows} - {"transition"})
        self.tags = sorted({row[2] for row in rows})

    def features(self, rows, at):
        for name in self.templates:
            parts = [
                rows[i][0 if column == "char" else int(column[1:])]
                if 0 <= (i := at + int(offset)) < len(rows)
                else "<pad>"
                for column, offsets in re.findall(r"(\w+)\[(.*?)\]", name)
                for offset in offsets.split(",")
            ]
            yield name, ("" if name.startswith("char") else "|").join(parts)

    def scores(self, rows, paths, illegal_arcs=None):
        """Each path's log score. A MEMM normalises over illegal arcs too, so it needs those."""
        by_tag = [
            {
                tag: sum(self.weights.get((*each, tag), 0) for each in self.features(rows, at))
                for tag in self.tags
            }
            for at in range(len(rows))
        ]
        arcs = (illegal_arcs or {}) | self.weights

        def step(here, previous, tag):
            score = here[tag] + arcs["transition", previous, tag]
            if self.model_type != "memm":
                return score
            z = sum(math.exp(here[y] + arcs["transition", previous, y]) for y in self.tags)
            return score - math.log(z)

        return [sum(map(step, by_tag, ("<start>", *path), path)) for path in paths]

    def distribution(self, answers, scores):
        weights = [math.exp((score - max(scores)) / self.temperature) for score in scores]
        return {answer: w / sum(weights) for answer, w in zip(answers, weights, strict=True)}


def all_arcs(file):
    """The transition weights of an open model file."""
    tags = bytes(file["schema/tags"][:]).decode().split()
    return {
        ("transition", previous, tag): float(score)
        for previous, row in zip([*tags, "<start>"], file["transitions/scores"], strict=True)
        for tag, score in zip(tags, row, strict=True)
    }


def all_cuts(text):
    for cuts in product((False, True), repeat=len(text) - 1):
        bounds = [0, *(at for at, cut in enumerate(cuts, 1) if cut), len(text)]
        yield tuple(text[start:stop] for start, stop in pairwise(bounds))


def bmes(words):
    return "".join("S" if len(word) == 1 else f"B{'M' * (len(word) - 2)}E" for word in words)


def marginals(distribution, parts_of):
    totals = defaultdict(float)
    for answer, probability in distribution.items():
        for part in parts_of(answer):
            totals[part] += probability
    return totals
