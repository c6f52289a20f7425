import json
import random
from collections import Counter

import pytest

from memm_mpi import InputError, Tagger, train
from memm_mpi.evaluation.tags import spans
from tests.support import CHUNKS, cli, refusal

# How each scheme writes a chunk, given whether one of its type came just before.
SCHEMES = {
    "BIO": lambda size, _: "B" + "I" * (size - 1),
    "IOB1": lambda size, after: "IB"[after] + "I" * (size - 1),
    "BIOES": lambda size, _: "S" if size == 1 else f"B{'I' * (size - 2)}E",
    "BMES": lambda size, _: "S" if size == 1 else f"B{'M' * (size - 2)}E",
}
NAMES = {"王明": "PER", "𠮷田": "PER", "北京": "LOC", "NewYork": "LOC"}


def rows_of(*words):
    return [
        (char, f"{'I' if at else 'B'}-{NAMES[word]}" if word in NAMES else "O")
        for word in words
        for at, char in enumerate(word)
    ]


def as_columns(*sentences):
    return "".join("".join(f"{char} {tag}\n" for char, tag in rows) + "\n" for rows in sentences)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    rng, words = random.Random(0), [*NAMES, "在", "去", "😀", "。"]
    path = tmp_path_factory.mktemp("entities") / "model.h5"
    train([rows_of(*rng.choices(words, k=5)) for _ in range(80)], task="tag").save(path)
    return path


@pytest.mark.parametrize("scheme", SCHEMES)
def test_probabilities_are_sums_over_every_tagging(scheme):
    rng = random.Random(1)

    def sentence():
        tags, last = [], "O"
        for kind in rng.choices("XYO" if scheme in ("BIO", "IOB1") else "XXO", k=4):
            chunk = [f"{role}-{kind}" for role in SCHEMES[scheme](rng.randint(1, 3), kind == last)]
            tags, last = tags + (["O"] if kind == "O" else chunk), kind
        return [(rng.choice("abc" + tag[-1] * 2), tag) for tag in tags]

    tagger = Tagger(train([sentence() for _ in range(40)], task="tag"))
    checked = 0
    for _ in range(15):
        rows = rng.choices("abXXYO", k=rng.randint(1, 4))
        by_span, by_row = Counter(), [Counter() for _ in rows]
        for tags, probability in tagger.nbest(rows, 5**4):
            by_span.update(dict.fromkeys(spans(tags), probability))
            for row, tag in zip(by_row, tags, strict=True):
                row[tag] += probability
        found = tagger.spans(rows)
        assert [span[1:4] for span in found] == spans(tagger.tag(rows))
        for span in found:
            assert span.probability == pytest.approx(by_span[span[1:4]], abs=1e-5)
        for row, expected in zip(tagger.marginals(rows), by_row, strict=True):
            assert row == pytest.approx({tag: expected[tag] for tag in row}, abs=1e-5)
            assert sum(row.values()) == pytest.approx(1)
        checked += len(found)
    assert checked > 5


def test_offsets_are_into_the_text(model):
    text = " 😀𠮷田\u3000在 New York \r\n\n\t王明去 北京 "
    found = Tagger.load(model).entities(text)
    expected = [("𠮷田", "PER"), ("New York", "LOC"), ("王明", "PER"), ("北京", "LOC")]
    assert [(text[each.start : each.end], each.type) for each in found] == expected
    assert [each[:2] for each in found] == expected


@pytest.mark.parametrize("gap", ["\n", "\r", "\t", "\u2028"])
def test_no_entity_crosses_a_line_end(model, gap):
    assert not any(gap in each.text for each in Tagger.load(model).entities(f"在北{gap}京去"))


def test_spaces_that_the_corpus_had_are_trimmed():
    rows = [
        ("在", "O"),
        (" ", "B-LOC"),
        ("京", "I-LOC"),
        (" ", "I-LOC"),
        ("去", "O"),
        (" ", "B-PER"),
    ]
    tagger = Tagger(train([rows, [("明", "I-PER")]] * 5, task="tag"))
    assert [each[:4] for each in tagger.entities("在 京 去 ")] == [("京", "LOC", 2, 3)]


def test_a_very_long_line_is_cut_between_sentences(model):
    found = Tagger.load(model).entities("王明在北京去。" * 3000)
    assert [each.start for each in found] == [7 * n + at for n in range(3000) for at in (0, 3)]


def test_nothing_to_find(model):
    tagger = Tagger.load(model)
    assert tagger.entities("") == tagger.entities(" \n") == tagger.entities("在") == []
    assert tagger.spans([]) == tagger.marginals([]) == []


def test_spans_of_words_and_the_wrong_kinds_of_model(model):
    chunker = Tagger(train(CHUNKS, task="tag"))
    (span,) = chunker.spans(iter([("the", "DT"), ("lake", "NN")]))
    assert span[:4] == ("the lake", "NP", 0, 2)
    with pytest.raises(InputError, match="rows of 2 columns"):
        chunker.entities("the lake")
    words = [
        [("北京", "B-LOC"), ("大学", "I-LOC"), ("在", "O"), ("王明", "B-PER"), ("明", "I-PER")]
    ]
    with pytest.raises(InputError, match="trained on words"):
        Tagger(train(words, task="tag")).entities("北京")
    parts_of_speech = Tagger(train([list(zip("我在家里的", "rpnfu", strict=True))], task="tag"))
    with pytest.raises(InputError, match="do not mark entities"):
        parts_of_speech.spans(["我"])
    with pytest.raises(TypeError, match="takes a str"):
        Tagger.load(model).entities(["北", "京"])


def test_the_command_answers_each_line(model):
    output = cli("tag", "-m", model, "--raw", input="\ufeff😀王明\r\n\r\n 在北京").stdout
    first, blank, last = (json.loads(line)["entities"] for line in output.splitlines())
    probability = round(Tagger.load(model).entities("😀王明")[0].probability, 6)
    assert first == [
        {"text": "王明", "type": "PER", "start": 1, "end": 3, "probability": probability}
    ]
    assert (blank, last[0]["start"]) == ([], 2)
    assert "--raw takes no" in cli("tag", "-m", model, "--raw", "--nbest", 2, status=2).stderr


def test_the_command_refuses_a_model_of_rows(tmp_path):
    train(CHUNKS, task="tag").save(tmp_path / "chunker.h5")
    assert "trained on characters" in refusal("tag", "-m", tmp_path / "chunker.h5", "--raw")


def test_errors_are_listed_as_entities(model, tmp_path):
    wrong = [("北", "B-PER"), ("京", "I-PER"), ("在", "O"), *rows_of("王明")]
    gold, predicted = tmp_path / "gold.txt", tmp_path / "predicted.txt"
    gold.write_text(as_columns(wrong, rows_of("王明", "去"), wrong), "utf-8")
    cli("tag", "-m", model, gold, "-o", predicted)
    for source in ("-m", model), ("--task", "tag", "--predicted", predicted):
        scores = json.loads(cli("evaluate", gold, *source, "--errors", 5, "--json").stdout)
        assert scores["missed"] == [{"text": "北京", "type": "PER", "count": 2}]
        assert scores["spurious"] == [{"text": "北京", "type": "LOC", "count": 2}]
        assert scores["errors"][0] == {"gold": ["B-PER"], "predicted": ["B-LOC"], "count": 2}
    shown = cli("evaluate", gold, "-m", model, "--errors", 5).stdout
    assert "missed" in shown and "北京" in shown and "B-PER" not in shown
