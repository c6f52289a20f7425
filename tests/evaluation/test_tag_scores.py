import random

import pytest

from memm_mpi.errors import InputError
from memm_mpi.evaluation import TagScorer, score_tag_prediction, spans

GOLD = "He PRP B-NP\nran VBD B-VP\n\nThe DT B-NP\nlake NN I-NP\nfroze VBD B-VP\n"


def test_spans_by_hand():
    tags = ["B-A", "M-A", "E-A", "I-A", "U-B-C", "O", "B-A", "L-A", "I-B"]
    assert spans(tags) == [("A", 0, 3), ("A", 3, 4), ("B-C", 4, 5), ("A", 6, 8), ("B", 8, 9)]


@pytest.mark.parametrize("prefixes", ["BI", "IE", "BIES"])
def test_scores_agree_with_seqeval(prefixes):
    metrics = pytest.importorskip("seqeval.metrics")
    rng = random.Random(8)
    tags = ["O", *(f"{prefix}-{kind}" for prefix in prefixes for kind in ("PER", "LOC", "X-Y"))]
    gold = [rng.choices(tags, k=rng.randint(1, 9)) for _ in range(200)]
    predicted = [[rng.choice([tag, tag, rng.choice(tags)]) for tag in row] for row in gold]
    scorer = TagScorer()
    for pair in zip(gold, predicted, strict=True):
        scorer.add(*pair)
    scores = scorer.scores()
    report = metrics.classification_report(gold, predicted, output_dict=True)
    assert scores["accuracy"] == pytest.approx(metrics.accuracy_score(gold, predicted))
    for kind, ours in [("micro avg", scores), *scores["types"].items()]:
        theirs = report[kind] | {"f1": report[kind]["f1-score"]}
        for key in ours.keys() & theirs.keys():
            assert ours[key] == pytest.approx(theirs[key])


def test_parts_of_speech_have_only_accuracy():
    scorer = TagScorer()
    scorer.add(["n", "b", "e", "n"], ["v", "b", "m", "v"])
    assert scorer.scores() == {"accuracy": 0.25, "tokens": 4}
    assert scorer.commonest_errors(1) == [{"gold": ["n"], "predicted": ["v"], "count": 2}]


def test_the_prediction_is_the_last_column(write):
    predicted = "".join(line + "\tB-NP" * bool(line) + "\n" for line in GOLD.splitlines())
    scorer = TagScorer()
    assert score_tag_prediction(write(GOLD), write(predicted), scorer) == []
    assert (scorer.scores()["accuracy"], scorer.scores()["recall"]) == (2 / 5, 1 / 4)


def test_a_dropped_token_is_noted_and_missed(write):
    scorer = TagScorer()
    [note] = score_tag_prediction(write(GOLD), write(GOLD.replace("lake NN I-NP\n", "")), scorer)
    assert "line 4" in note
    assert (scorer.scores()["accuracy"], scorer.scores()["recall"]) == (4 / 5, 3 / 4)


def test_another_text_is_refused(write):
    with pytest.raises(InputError, match="not a prediction"):
        score_tag_prediction(write(GOLD), write("a O\n\nb O\n"), TagScorer())
