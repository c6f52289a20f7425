import random
from itertools import pairwise

import pytest

from memm_mpi.corpus import read_word_list
from memm_mpi.errors import InputError
from memm_mpi.evaluation import WordScorer, score_prediction

GOLD = "他 说 ：\n“ 湖水 很 清 ”\n买 Ｕ盘 了\n山 很 高\n图书馆 开放\n"


def score(gold, predicted, vocabulary=None, **options):
    scorer = WordScorer(vocabulary)
    notes = score_prediction(gold, predicted, scorer, **options)
    return scorer.scores(), notes


def test_scores_by_hand():
    scorer = WordScorer({"产品", "和", "好"})
    for _ in range(2):
        scorer.add(["产品", "和", "服务", "真", "好"], ["产品", "和服", "务", "真", "好"])
    scorer.add(["湖水"], ["湖", "水"])
    assert scorer.scores() == {
        "precision": 6 / 12,
        "recall": 6 / 11,
        "f1": 12 / 23,
        "oov_rate": 5 / 11,
        "oov_recall": 2 / 5,
        "iv_recall": 4 / 6,
        "gold_words": 11,
        "predicted_words": 12,
    }
    assert scorer.commonest_errors(1) == [
        {"gold": ["和", "服务"], "predicted": ["和服", "务"], "count": 2}
    ]


def test_nothing_scored_and_no_vocabulary():
    scores = WordScorer(None).scores()
    assert scores["f1"] == 0
    assert scores["oov_rate"] is scores["oov_recall"] is scores["iv_recall"] is None


def test_words_count_by_position_not_spelling():
    rng = random.Random(7)
    for _ in range(200):
        gold, guess = (
            list(pairwise([0, *sorted(rng.sample(range(1, 12), rng.randrange(11))), 12]))
            for _ in range(2)
        )
        scorer = WordScorer(None)
        scorer.add(*(["哈" * (stop - start) for start, stop in side] for side in (gold, guess)))
        assert scorer.scores()["recall"] == len(set(gold) & set(guess)) / len(gold)


@pytest.mark.parametrize(
    ("old", "new", "lines", "recall"),
    [
        ("\n", "\r\n\r\n", [], 1),
        ("：\n“", "： “\n", [1, 2], 1),
        ("Ｕ", "U", [3], 1),
        ("“ 湖水", "湖水", [2], 1),
        ("山 很 高", "啊 山 很高 啊", [4], 14 / 16),
        (" ", "", [], 0),
    ],
)
def test_a_few_differing_lines_are_noted_and_scored(write, old, new, lines, recall):
    gold, predicted = write(GOLD), write(GOLD.replace(old, new))
    scores, notes = score(gold, predicted)
    assert (scores["recall"], scores["gold_words"]) == (recall, 16)
    assert notes == [f"{predicted}, line {n}: text differs from {gold}, line {n}" for n in lines]


def test_a_prediction_without_cuts_is_scored(write):
    gold = "东湖 图书馆 今天 开放 。"
    assert score(write(gold), write(gold.replace(" ", "")))[0]["predicted_words"] == 1


def test_the_form_is_the_gold_files(write):
    assert score(write("三/m 哎/e"), write("三 哎"), format="pos")[0]["f1"] == 1


@pytest.mark.parametrize(
    ("gold", "predicted", "message"),
    [
        (GOLD, "别 的 话\n" * 5, "5 of 5 sentences differ"),
        ("湖水 清", "山 高", "1 of 1 sentences differ"),
        (GOLD, GOLD.replace("山 很 高\n", ""), "4 sentences but .* has 5 .*line 4"),
    ],
)
def test_other_texts_are_refused(write, gold, predicted, message):
    with pytest.raises(InputError, match=message):
        score(write(gold), write(predicted))


def test_the_bakeoffs_maximum_matching_baseline(corpora, write):
    vocabulary = {entry.word for entry in read_word_list(corpora / "pku_training_words.utf8")}
    longest = max(map(len, vocabulary))

    def match(line):
        while line:
            size = next((n for n in range(longest, 1, -1) if line[:n] in vocabulary), 1)
            yield line[:size]
            line = line[size:]

    lines = (corpora / "pku_test.utf8").read_text("utf-8").splitlines()
    predicted = write("\n".join(" ".join(match(line)) for line in lines))
    scores, _ = score(corpora / "pku_test_gold.utf8", predicted, vocabulary)
    published = {"f1": 0.874, "oov_rate": 0.058, "oov_recall": 0.069, "gold_words": 104372}
    assert {key: round(scores[key], 3) for key in published} == published


@pytest.mark.parametrize(
    ("name", "suffix", "encoding"), [("pku", "gbk", "gbk"), ("cityu", "big5hkscs", "big5hkscs")]
)
def test_legacy_encodings_score_as_their_twins(corpora, write, name, suffix, encoding):
    twin = (corpora / f"{name}_test_gold.utf8").read_text("utf-8-sig").encode(encoding, "replace")
    scores, _ = score(corpora / f"{name}_test_gold.{suffix}", write(twin), encoding=encoding)
    assert scores["f1"] > 0.9999
