import numpy as np
import pytest
from scipy.stats import bootstrap

from memm_mpi.evaluation import Comparison, TagScorer, WordScorer
from memm_mpi.evaluation.comparison import paired_bootstrap


def test_the_interval_is_scipys():
    random = np.random.default_rng(1)
    whole = random.integers(5, 40, 400)
    a = random.binomial(whole, random.uniform(0.4, 1, 400))  # Sentences differ more than models.
    b = a + random.binomial(whole - a, 0.1) - random.binomial(a, 0.02)
    found = paired_bootstrap(np.column_stack([a, whole]), np.column_stack([b, whole]))

    def lead(a, b, whole, axis=-1):
        return (b.sum(axis) - a.sum(axis)) / whole.sum(axis)

    peer = bootstrap((a, b, whole), lead, paired=True, method="percentile", n_resamples=4000, rng=2)
    low, high = peer.confidence_interval
    assert found["value"] == pytest.approx(lead(a, b, whole))
    assert [found["low"], found["high"]] == pytest.approx([low, high], abs=(high - low) / 20)
    assert found == paired_bootstrap(np.column_stack([a, whole]), np.column_stack([b, whole]))


def compared(scorer, *sentences):
    comparison = Comparison(scorer(), scorer())
    for answers in sentences:
        comparison.add(*map(str.split, answers))
    return comparison


def test_an_error_is_mended_only_if_the_other_model_is_right_there():
    comparison = compared(
        WordScorer,
        ("湖水 很 清澈", "湖 水 很 清澈", "湖水 很清 澈"),
        ("湖水 清澈", "湖 水 清澈", "湖水清澈"),
        ("湖水", "湖 水", "湖水"),
    )
    assert comparison.commonest_changes(5) == {
        "mended": [{"gold": ["湖水"], "predicted": ["湖", "水"], "count": 2}],
        "broke": [{"gold": ["很", "清澈"], "predicted": ["很清", "澈"], "count": 1}],
    }
    with pytest.warns(UserWarning, match="fewer than 30 sentences"):
        assert comparison.scores()["difference"]["f1"]["value"] == pytest.approx(4 / 11 - 6 / 15)


def test_each_sentence_has_its_own_share_of_a_taggers_scores():
    sentences = [
        ("B-NP I-NP O", "B-NP B-NP O", "B-NP I-NP O"),
        ("I-NP B-VP", "I-NP B-VP", "I-NP O"),
    ]
    scorer = TagScorer()
    for gold, predicted, _ in sentences:
        scorer.add(gold.split(), predicted.split())
    fractions = {name: each.tolist() for name, each in scorer.sentence_fractions().items()}
    assert fractions == {"accuracy": [[2, 3], [2, 2]], "f1": [[0, 3], [4, 4]]}
    comparison = compared(TagScorer, *sentences * 20)
    difference = comparison.scores()["difference"]
    assert difference["accuracy"]["low"] < 0 < difference["accuracy"]["high"]
    assert difference["f1"]["value"] == pytest.approx(4 / 5 - 4 / 7)
    assert comparison.commonest_changes(1)["broke"] == [
        {"gold": ["B-VP"], "predicted": ["O"], "count": 20}
    ]
