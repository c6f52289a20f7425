import random

import pytest

from memm_mpi.errors import InputError
from memm_mpi.evaluation import TagScorer, score_tag_prediction, spans
from tests.corpus.test_schemes import NOTATIONS
from tests.support import INPUTS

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
    scores = scores_of(gold, predicted)
    report = metrics.classification_report(gold, predicted, output_dict=True)
    assert scores["accuracy"] == pytest.approx(metrics.accuracy_score(gold, predicted))
    for kind, ours in [("micro avg", scores), *scores["types"].items()]:
        theirs = report[kind] | {"f1": report[kind]["f1-score"]}
        for key in ours.keys() & theirs.keys():
            assert ours[key] == pytest.approx(theirs[key])


def scores_of(gold, predicted):
    scorer = TagScorer()
    for pair in zip(gold, predicted, strict=True):
        scorer.add(*pair)
    return scorer.scores()


@pytest.mark.parametrize("single", "SW")
@pytest.mark.parametrize("spell", NOTATIONS.values(), ids=NOTATIONS)
def test_every_notation_agrees_with_seqeval(spell, single):
    metrics = pytest.importorskip("seqeval.metrics")
    rng = random.Random(9)
    tags = ["O", *(f"{role}-{kind}" for role in "BIES" for kind in ("PER", "LOC"))]
    gold = [rng.choices(tags, k=8) for _ in range(100)]
    predicted = [[rng.choice([tag, tag, rng.choice(tags)]) for tag in row] for row in gold]
    spelled = (
        [[spell(tag.replace("S-", f"{single}-")) for tag in row] for row in rows]
        for rows in (gold, predicted)
    )
    assert scores_of(*spelled)["f1"] == pytest.approx(metrics.f1_score(gold, predicted))


@pytest.mark.parametrize("gold, predicted", [("bmes", "sbes"), ("biob", "boob"), ("BEW", "WWW")])
def test_bare_letters_that_keep_to_a_scheme_are_chunks(gold, predicted):
    assert scores_of([[*gold]], [[*predicted]])["recall"] == 0.5


def test_bare_letters_in_any_order_are_parts_of_speech():
    assert "f1" not in scores_of([[*"mbse"]], [[*"mbse"]])


def reported_scores(name):
    scorer, stem = TagScorer(), INPUTS / "reported" / name
    score_tag_prediction(f"{stem}.gold", f"{stem}.predicted", scorer)
    return scorer.scores()


def test_suffixed_tags_have_span_scores():
    scores = reported_scores("suffix_tags")
    assert (scores["f1"], scores["types"]["BODY"]["support"]) == (0, 1)


def test_a_stray_tag_is_named_and_counts_as_outside():
    with pytest.warns(UserWarning, match="counted as O .*: '0'$"):
        assert reported_scores("stray_tag")["f1"] == 1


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


@pytest.mark.filterwarnings("error")
def test_a_dropped_token_is_noted_and_missed(write):
    scorer = TagScorer()
    [note] = score_tag_prediction(write(GOLD), write(GOLD.replace("lake NN I-NP\n", "")), scorer)
    assert "line 4" in note
    assert (scorer.scores()["accuracy"], scorer.scores()["recall"]) == (4 / 5, 3 / 4)


def test_another_text_is_refused(write):
    with pytest.raises(InputError, match="not a prediction"):
        score_tag_prediction(write(GOLD), write("a O\n\nb O\n"), TagScorer())
