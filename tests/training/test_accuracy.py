"""The floors on real corpora. The figures themselves come from benchmarks/."""

import json
from collections import Counter
from importlib.resources import files

import pytest

from memm_mpi import Model, train
from memm_mpi.corpus import read_segmented
from tests.support import CHUNK_TEMPLATES, cli


def evaluate(model, gold, *flags):
    return json.loads(cli("evaluate", "-m", model, gold, "--json", *flags).stdout)


def on_pku(model, corpora):
    vocabulary = corpora / "pku_training_words.utf8"
    return evaluate(model, corpora / "pku_test_gold.utf8", "--vocabulary", vocabulary)


@pytest.fixture
def trained(tmp_path):
    def save(corpus, **options):
        train(corpus, **options).save(tmp_path / "model.h5")
        return tmp_path / "model.h5"

    return save


def test_classic(pku_classic_model, corpora):
    scores = on_pku(pku_classic_model, corpora)
    assert scores["f1"] >= 0.947 and scores["oov_recall"] >= 0.77
    assert Model.load(pku_classic_model).summary()["objective"] == pytest.approx(71_100, rel=0.01)


def test_default(pku_model, corpora):
    scores = on_pku(pku_model, corpora)
    assert scores["f1"] >= 0.954 and scores["oov_recall"] >= 0.75


def test_default_with_an_outside_dictionary(trained, corpora):
    model = trained(corpora / "pd98_train.utf8", lexicon=files("jieba") / "dict.txt")
    assert on_pku(model, corpora)["f1"] >= 0.961


def test_default_beats_classic_on_small_corpora(trained, corpora, tmp_path):
    parts = read_segmented([corpora / "cityu_test_gold.utf8"])
    cityu = [words for part in parts for words in part.sentences()]
    first, rest = cityu[: len(cityu) * 4 // 5], tmp_path / "rest.txt"
    rest.write_text("\n".join(map(" ".join, cityu[len(first) :])), encoding="utf-8")
    treebank = corpora / "gsdsimp_dev.conllu", corpora / "gsdsimp_test.conllu"
    for corpus, gold in (first, rest), treebank:
        classic = evaluate(trained(corpus, templates="classic"), gold)["f1"]
        assert evaluate(trained(corpus), gold)["f1"] >= classic + 0.02


def test_fine_tuning_beats_either_corpus_alone(trained, pku_model, corpora):
    dev, gold = corpora / "gsdsimp_dev.conllu", corpora / "gsdsimp_test.conllu"
    alone = max(evaluate(model, gold)["f1"] for model in (pku_model, trained(dev)))
    assert evaluate(trained(dev, init=pku_model), gold)["f1"] > alone


@pytest.mark.parametrize(("model_type", "floor"), [("memm", 0.933), ("crf", 0.936)])
def test_chunking(trained, corpora, model_type, floor):
    options = {"task": "tag", "templates": CHUNK_TEMPLATES, "model_type": model_type}
    # Close to the optimum, or a processor's rounding would decide a few chunks.
    model = trained(corpora / "conll2000_train.txt", tol=5e-5, **options)
    assert evaluate(model, corpora / "conll2000_test.txt")["f1"] >= floor


def test_a_general_dictionary_does_little_harm(pku_model, corpora):
    dictionary = files("jieba") / "dict.txt"
    scores = evaluate(pku_model, corpora / "pku_test_gold.utf8", "--user-dict", dictionary)
    assert scores["f1"] >= 0.945


@pytest.mark.parametrize(("domain", "floor"), [("zx", 0.92), ("pt", 0.93)])
def test_a_domains_own_words_help(pku_model, corpora, write, domain, floor):
    gold, known = (
        corpora / f"{domain}_gold.utf8",
        set(Model.load(pku_model).schema.columns.known.words),
    )
    counts = Counter(gold.read_text("utf-8-sig").split())
    words = write("".join(f"{w}\tx\n" for w, n in counts.items() if n > 1 and w not in known))
    assert evaluate(pku_model, gold, "--user-dict", words)["f1"] >= floor
