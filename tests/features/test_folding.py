import sys

import pytest

from memm_mpi import InputError, MemmError, Model, Segmenter, train
from memm_mpi.features.traditional import traditional_folding
from tests.support import SAMPLE, cli

SIMPLIFIED = "“ 我们 在 图书馆 学习 汉语 ” ， 这 个 问题 很 难 。"
TRADITIONAL = "「 我們 在 圖書館 學習 漢語 」 ， 這 個 問題 很 難 。"


@pytest.fixture(scope="module")
def model():
    return train(SAMPLE, fold_traditional=True)


def ranked(model, spaced):
    """The likeliest cuts as lengths of words, without the rules, which do not fold."""
    cuts = Segmenter(model, rules=()).nbest(spaced.replace(" ", ""), 5)
    return [([*map(len, words)], probability) for words, probability in cuts]


def test_both_scripts_are_cut_alike(model, sample_model):
    assert ranked(model, TRADITIONAL) == ranked(model, SIMPLIFIED)
    plain = Model.load(sample_model)
    assert ranked(plain, TRADITIONAL) != ranked(plain, SIMPLIFIED)
    assert Segmenter(model).cut("我們在圖書館學習") == ["我們", "在", "圖書館", "學習"]


def test_a_corpus_and_a_lexicon_may_be_traditional(write):
    def trained(sentence):
        lexicon = write(sentence.replace(" ", "\n"))
        corpus = [sentence.split()] * 20
        return train(corpus, lexicon=lexicon, fold_traditional=True, max_iter=5)

    expected = ranked(trained(SIMPLIFIED), SIMPLIFIED)
    found = ranked(trained(TRADITIONAL), SIMPLIFIED)
    assert found == [(lengths, pytest.approx(p, rel=1e-3)) for lengths, p in expected]


def test_fold_gives_the_text_as_the_features_see_it(model, sample_model):
    text = "Ａ１「後來」﹕衞𠮷 \ud800\U0010ffff乾隆的著作，藉"
    assert model.schema.columns.fold(text) == "A1“后来”:卫𠮷 \ud800\U0010ffff乾隆的著作,藉"
    assert Model.load(sample_model).schema.columns.fold("Ａ「後」") == "A「後」"


def test_folding_twice_changes_nothing():
    folding = traditional_folding()
    assert folding.text(folding.targets) == folding.targets


def test_only_the_first_training_needs_opencc(model, monkeypatch, tmp_path):
    model.save(path := tmp_path / "model.h5")
    monkeypatch.setitem(sys.modules, "opencc", None)
    tuned = train(SAMPLE, init=path, max_iter=2)
    assert ranked(tuned, TRADITIONAL) == ranked(tuned, SIMPLIFIED)
    assert tuned.summary()["settings"]["fold_traditional"]
    with pytest.raises(MemmError, match=r"pip install 'memm-mpi\[chinese\]'"):
        train(SAMPLE, fold_traditional=True)


def test_a_store_keeps_the_folding(tmp_path):
    cli("featurize", SAMPLE, "--fold-traditional", "-o", store := tmp_path / "features.h5")
    model = train(store, max_iter=2)
    assert ranked(model, TRADITIONAL) == ranked(model, SIMPLIFIED)
    assert model.summary()["format_version"] == 2


def test_it_is_refused_where_it_cannot_apply(sample_model):
    with pytest.raises(InputError, match="cannot be added to"):
        train(SAMPLE, init=sample_model, fold_traditional=True)
