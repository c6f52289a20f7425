"""Fine-tuning on a few known gaps, in sentences that are otherwise unknown."""

from itertools import accumulate

import numpy as np
import pytest

import memm_mpi
from memm_mpi.corpus.formats.partial import partial_line
from tests.training.reference import make_problem


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("山|山|水|水|水\n" * 20, 2),
        # Two tokens in five are unknown, and the two characters occur 100 times between them.
        ("山|山 水 水 水\n" * 20, 2 + 0.4 * 100 / 20),
        ("山|山 水 水 水\n" * 8000, 2 + 0.4 * 40_000 / 40),
    ],
    ids=["whole", "short", "long"],
)
def test_the_penalty_grows_with_a_features_count_in_unknown_text(tmp_path, write, text, expected):
    old = memm_mpi.train([["山", "水"]], templates=write("char[0]\n"))
    old.save(tmp_path / "old.h5")
    problem = make_problem(write(text), init=tmp_path / "old.h5", l2=1)
    before = problem.evaluate()
    problem.x[:] = 1  # The same for every tag, so only the penalty changes: by 4 · ½ for each row.
    assert (problem.evaluate() - before) / 2 == pytest.approx(expected, rel=1e-4)


def cuts(words):
    return set(accumulate(map(len, words)))


def wrong_gaps(model, sentences):
    segmenter = memm_mpi.Segmenter(model)
    return [cuts(words) ^ cuts(segmenter.cut("".join(words))) for words in sentences]


def test_corrections_are_learnt_and_carry_over_but_spoil_nothing(corpora, stock_model, write):
    def read(name):
        lines = (corpora / name).read_text("utf-8-sig").splitlines()
        return [line.split() for line in lines if line.strip()]

    def errors(model, sentences):
        return sum(map(len, wrong_gaps(model, sentences)))

    novel, news = read("zx_gold.utf8"), read("pku_test_gold.utf8")[::4]
    old, corrected, rest = memm_mpi.Model.load(stock_model), novel[:200], novel[333:]
    lines = []
    for words, wrong in zip(corrected, wrong_gaps(old, corrected), strict=True):
        text, boundaries = "".join(words), cuts(words)
        marks = np.full(len(text), " ")
        marks[list(wrong)] = ["|" if gap in boundaries else "-" for gap in wrong]
        lines.append(partial_line(text, "".join(marks[1:])) + "\n")
    new = memm_mpi.train(write("".join(lines)), init=stock_model, format="partial")

    assert errors(new, corrected) < 0.3 * errors(old, corrected)
    assert errors(new, rest) < 0.8 * errors(old, rest)
    assert errors(new, news) < 1.1 * errors(old, news)
