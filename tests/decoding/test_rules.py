import json
import random
import sys
from itertools import accumulate

import numpy as np
import pytest
import regex

from memm_mpi import InputError, Segmenter, train
from memm_mpi.decoding import rules
from tests.support import INPUTS

TEXTS = [json.loads(line) for line in (INPUTS / "texts.jsonl").read_text("utf-8").split("\n")[:-1]]
EVERY_CHARACTER = "".join(map(chr, range(sys.maxunicode + 1)))
ORDINARY = [
    *"今天气很好的，。aZw19１２.．@/: \t\r\n\u3000\x85\u2028\x1b𠮷🎉한",
    "3.5",
    "www.",
    *",-三",
    "123",
]
NASTY = [
    *"\0\u0301\u200d\ufe0f\ufeff\ud83d\U0010ffff\u0600\u1100\u1161🇨🇳🏽กำक्ष",
    *["👨‍👩‍👧", "http://a.b/c", "a@b.org"],
]


def blind_model(factory, words):
    (templates := factory.mktemp("blind") / "templates.txt").write_text("bias[0]")
    return train([words], templates=templates)


@pytest.fixture(scope="module")
def splitter(tmp_path_factory):
    """A model that cuts wherever it may."""
    return blind_model(tmp_path_factory, ["好"] * 500)


@pytest.fixture(scope="module")
def joiner(tmp_path_factory):
    """A model that cuts only where it must."""
    return blind_model(tmp_path_factory, ["好" * 500])


def cuts(tokens):
    return set(accumulate(map(len, tokens), initial=0))


@pytest.mark.parametrize("name", ["model", "splitter", "joiner"])
def test_the_texts_that_users_bring(request, name):
    segmenter = Segmenter(request.getfixturevalue(name))
    for case in TEXTS:
        tokens = segmenter.cut(text := case["text"])
        assert "".join(tokens) == text
        assert all(token.isspace() or token.split() == [token] for token in tokens)
        for whole in case["whole"]:
            assert not cuts(tokens) & {text.index(whole) + at for at in range(1, len(whole))}
        assert cuts(tokens) >= {text.index(part) + len(part) for part in case["cut_after"]}


@pytest.mark.parametrize("pieces", [ORDINARY, ORDINARY + NASTY], ids=["ordinary", "nasty"])
@pytest.mark.parametrize("listed", [False, True])
def test_random_text_comes_back_whole(segmenter, pieces, listed):
    rng = random.Random(2)
    if listed:
        for word in "a", "天 ", "好 的", "🇨", "\u0301a", "1.":
            segmenter.add_word(word, force=True)
        segmenter.add_word("气很")
        segmenter.del_word("今天")
    for _ in range(600):
        tokens = segmenter.cut(text := "".join(rng.choices(pieces, k=rng.randrange(25))))
        assert "".join(tokens) == text and all(tokens)
        assert [text[start:end] for _, start, end in segmenter.tokenize(text)] == tokens
        assert segmenter.nbest(text, 1)[0][0] == tokens  # This never takes the compiled short cut.
        probabilities = segmenter.probabilities(text)
        assert len(probabilities) == len(tokens) and all(0 < p <= 1 for p in probabilities)
        clusters = cuts(regex.findall(r"\X", text))
        assert cuts(tokens) <= clusters
        if not listed:
            edges = {
                at for at in range(1, len(text)) if text[at - 1].isspace() != text[at].isspace()
            }
            assert cuts(tokens) >= edges & clusters


@pytest.mark.parametrize(
    "chosen, expected",
    [
        (rules.RULES, "ab12|好|１２．5|好|3.5|.|好|１２|好|a@b.c|好|e\u0301"),
        (["ascii"], "ab12|好|１|２|．|5|好|3|.|5|.|好|１|２|好|a|@|b|.|c|好|e\u0301"),
        ("numbers", "a|b|12|好|１２．5|好|3.5|.|好|１２|好|a|@|b|.|c|好|e\u0301"),
        (["links"], "a|b|1|2|好|a@b.c|好|e\u0301"),
        ([], "a|b|1|2|好|3|.|5|好|a|@|b|.|c|好|e\u0301"),
    ],
)
def test_each_rule_can_be_switched_off(splitter, chosen, expected):
    assert Segmenter(splitter, rules=chosen).cut(expected.replace("|", "")) == expected.split("|")


@pytest.mark.parametrize(
    "text",
    [
        "好|https://a.org/b_(c)?d=1&e=%20#f|。好",
        "(|http://a.org/b|),好",
        "好|ftp://[::1]:21/a|.",
        "好|Www.a.org|!",
        "好:|first.last+tag@mail.a-b.org|.好",
    ],
)
def test_a_link_is_exactly_one_token(splitter, joiner, text):
    for model in splitter, joiner:
        assert text.split("|")[1] in Segmenter(model).cut(text.replace("|", ""))


@pytest.mark.parametrize(
    "word, force, expected",
    [
        ("cafe", True, "cafe\u0301"),  # Graphemes beat forced words,
        ("好 好", True, "好 好"),  # which beat whitespace
        ("ab", True, "c|ab|12"),  # and the patterns,
        ("b.org", True, "a@|b.org"),
        ("ab", False, "cab12"),  # which beat soft words.
        ("好a", False, "好|a@b.org"),
    ],
)
def test_priority(splitter, word, force, expected):
    segmenter = Segmenter(splitter)
    segmenter.add_word(word, force=force)
    assert segmenter.cut(expected.replace("|", "")) == expected.split("|")


def test_graphemes_beat_whitespace(splitter):
    assert Segmenter(splitter).cut("好  \u0301好") == ["好", " ", " \u0301", "好"]


def test_unknown_rule(model):
    with pytest.raises(InputError, match="'url': choose from numbers, ascii, links"):
        Segmenter(model, rules=["url"])


def test_the_table_of_spaces_is_pythons():
    found = np.flatnonzero(rules.character_flags(frozenset()) & rules.SPACE)
    assert [*map(chr, found)] == [*filter(str.isspace, EVERY_CHARACTER)]


def test_no_plain_character_can_join_a_cluster():
    joiners = r"[^\p{GCB=Other}\p{GCB=Control}\p{GCB=LV}\p{GCB=LVT}\r\n]"
    codes = [match.start() for match in regex.finditer(joiners, EVERY_CHARACTER)]
    assert 0x301 in codes and (rules.character_flags(frozenset())[codes] & rules._RARE).all()


@pytest.mark.parametrize(
    "expected",
    [
        "好|12,480|好|1,299.50|,|好|1,234,567",
        "1|,|2|,|3|好|1|,|2|,|345|好|1234|,|567|好|1|,|2345|好|1.5|,|200|好|0|,|100",
        "12|，|480",
        "2024-03-18|好|18/3/2024|好|14:30:05|好|２０２４－３－８",
        "1990|-|1995|-|2000|好|3|-|5|-",
    ],
)
def test_signs_inside_numbers(splitter, expected):
    text = expected.replace("|", "")
    assert Segmenter(splitter).cut(text) == expected.split("|")
    assert Segmenter(splitter, rules=[]).cut(text) == list(text)


def test_no_likely_cut_breaks_a_price_or_a_date(segmenter):
    prices, date = (INPUTS / "reported" / "numbers.txt").read_text("utf-8").split()
    for words, _ in segmenter.nbest(prices, 200):
        assert "12,480" in "|".join(words) and "1,299.50" in "|".join(words)
    for words, _ in segmenter.nbest(date, 200):
        assert regex.search(r"2024-03-18.*14(:|\|:\|)30", "|".join(words))


@pytest.mark.parametrize(
    "expected", ["跳闸|..|也", "跳闸|，|也|。", "第一|..|二", "三．五", "γ-射线", "哈利|·|波特"]
)
def test_punctuation_is_not_glued_between_words(joiner, expected):
    text = expected.replace("|", "")
    assert Segmenter(joiner).cut(text) == expected.split("|")
    assert Segmenter(joiner, rules=["numbers", "ascii", "links"]).cut(text) == [text]


def test_the_corpus_says_which_marks_belong_in_words(tmp_path_factory):
    segmenter = Segmenter(blind_model(tmp_path_factory, ["好" * 500 + "·好三．五"]))
    assert segmenter.cut("哈利·波特..哈利•波特") == ["哈利·波特", "..", "哈利•波特"]


def test_a_soft_word_keeps_its_punctuation(joiner):
    segmenter = Segmenter(joiner)
    segmenter.add_word("哈利·波特")
    assert segmenter.cut("哈利·波特，罗恩·韦") == ["哈利·波特", "，", "罗恩", "·", "韦"]


def test_peoples_daily_keeps_dots_in_names_only(pku_model):
    segmenter = Segmenter.load(pku_model)
    assert segmenter.cut("跳闸..也")[0] == "跳闸"
    assert "穆罕默德·拉斐克" in segmenter.cut("他见了穆罕默德·拉斐克")
