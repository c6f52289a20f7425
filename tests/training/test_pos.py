"""`--task pos`: one model that cuts and tags."""

import json
import pickle
import shutil

import h5py
import numpy as np
import pytest

from memm_mpi import FileFormatError, InputError, Model, Segmenter, Tagger, adapt, train
from memm_mpi.features.token_columns import classes, pattern
from tests.support import HELD_OUT, cli, refusal

# Four tags, so that the kernels are those of segmentation.
LINES = [
    "我们/n 喜欢/v 北京/n 。/w",
    "他/n 喜欢/v 上海/n 。/w",
    "北京/n 欢迎/v 我们/n 。/w",
    "他/n 买/v １２/m 本/m 书/n 。/w",
] * 3
TEXT = "\n".join(LINES) + "\n"
SENTENCES = [[tuple(token.split("/")) for token in line.split()] for line in LINES]
WORDS = [[word for word, _ in pairs] for pairs in SENTENCES]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    train(iter(SENTENCES), task="pos").save(path := tmp_path_factory.mktemp("pos") / "pos.h5")
    return path


def cut_and_tag(model, text):
    words = Segmenter(model).cut(text)
    return list(zip(words, Tagger(model.tagger).tag(words), strict=True))


def weights(*parts):
    return np.concatenate([table.weights for part in parts for table in part.tables])


def both(model):
    return weights(model, model.tagger)


def test_one_file_cuts_and_tags(saved):
    model = Model.load(saved)
    for each in model, pickle.loads(pickle.dumps(model)):
        assert cut_and_tag(each, "他喜欢上海。") == SENTENCES[1]
        assert each.summary()["format_version"] == 2


def test_the_segmenter_is_that_of_the_words_alone(saved):
    np.testing.assert_array_equal(weights(Model.load(saved)), weights(train(WORDS)))


def test_ranks_read_standard_input_once(saved, tmp_path):
    command = "train", "--task", "pos", "-", "--partition", "sharded", "--scratch", tmp_path
    cli(*command, "-o", path := tmp_path / "ranks.h5", input=TEXT, ranks=2)
    np.testing.assert_allclose(both(Model.load(path)), both(Model.load(saved)), atol=0.02)


def test_conllu_gives_the_same_model(saved, write):
    rows = (
        "".join(f"{n}\t{word}\t_\t{tag}" + "\t_" * 6 + "\n" for n, (word, tag) in enumerate(s, 1))
        for s in SENTENCES
    )
    model = train(write("\n".join(rows)), task="pos")
    np.testing.assert_array_equal(both(model), both(Model.load(saved)))


def test_options_reach_both_parts(write):
    dev, lexicon = write(TEXT), write("上海\n")
    model = train(SENTENCES, task="pos", dev=dev, lexicon=lexicon, l1=0.01, max_iter=3)
    assert model.summary()["listed_words"] == 1
    for part in model.summary(), model.summary()["tagger"]:
        assert (part["settings"]["l1"], len(part["history"]["dev_score"])) == (0.01, 3)


def test_the_tagger_reads_characters_as_the_segmenter_does(saved, tmp_path):
    train(SENTENCES, task="pos", fold_traditional=True).save(folding := tmp_path / "folding.h5")
    for path, spelling in (saved, ["买", "12", "书"]), (folding, ["買", "12", "書"]):
        tagger = Tagger(Model.load(path).tagger)
        assert tagger.nbest(spelling, 3) == tagger.nbest(["买", "１２", "书"], 3)


def test_a_resumed_run_ends_as_an_unbroken_one(write, tmp_path):
    options = {"task": "pos", "tol": 0, "checkpoint": tmp_path / "run.h5", "resume": True}
    train(corpus := write(TEXT), max_iter=2, **options)
    steps = []
    resumed = train(corpus, max_iter=4, progress=steps.append, **options)
    assert [step.iteration for step in steps] == [3, 4, 3, 4]
    unbroken = train(corpus, task="pos", tol=0, max_iter=4)
    np.testing.assert_allclose(both(resumed), both(unbroken), atol=1e-5)


def test_fine_tuning_teaches_both_parts_and_keeps_what_they_knew(saved):
    news = [[("书", "v"), ("香港岛", "n"), ("。", "w")]] * 20
    model = train(news, task="pos", init=saved)
    assert cut_and_tag(model, "书香港岛。") == news[0]
    assert cut_and_tag(model, "他喜欢上海。") == SENTENCES[1]


def test_a_segmenter_gains_a_tagger(sample_model):
    model = train(SENTENCES, task="pos", init=sample_model)
    assert cut_and_tag(model, "他喜欢上海。") == SENTENCES[1]


@pytest.mark.filterwarnings("ignore:no new words")
def test_changing_the_segmenter_keeps_the_tagger(saved, tmp_path):
    old = Model.load(saved)
    cli("train", HELD_OUT, "--init", saved, "--max-iter", 2, "-o", tuned := tmp_path / "tuned.h5")
    for model in Model.load(tuned), adapt(old, ["他喜欢上海。"]):
        np.testing.assert_array_equal(weights(model.tagger), weights(old.tagger))


def test_inspect_shows_both_parts(saved, sample_model):
    first, second = cli("inspect", saved).stdout.split("Its tagger:")
    assert "char[0]" in first and "c0.suffix1[0]" in second
    assert "n" in json.loads(cli("inspect", saved, "--tagger", "--top", 1, "--json").stdout)
    assert "no parts of speech" in refusal("inspect", sample_model, "--tagger")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("我们 喜欢 北京 。\n他 来\n上海 很 大\n", "no tags found"),
        ("1\t我们" + "\t_" * 8 + "\n", "no tags found"),
        ("我们\tr\tB-NP\n喜欢\tv\tB-VP\n", "here are 3 columns"),
    ],
)
def test_a_corpus_that_is_not_tagged_words_is_refused(text, cause, write, tmp_path):
    assert cause in refusal("train", "--task", "pos", write(text), "-o", tmp_path / "pos.h5")


def test_what_cannot_apply_is_refused(saved, write, tmp_path):
    corpus, store = write(TEXT), tmp_path / "store.h5"
    assert "no --task pos" in refusal("featurize", "--task", "pos", corpus, "-o", store)
    assert "no bundled sample" in refusal("train", "--task", "pos")
    cli("featurize", corpus, "-o", store)
    with pytest.raises(InputError, match="not a feature store"):
        train(store, task="pos")
    Model.load(saved).tagger.save(tagger := tmp_path / "tagger.h5")
    with pytest.raises(InputError, match="does not cut text"):
        train(corpus, task="pos", init=tagger)


def test_words_and_tags_of_real_text(corpora, write):
    lines = (corpora / "pd98_train_pos.utf8").read_text("utf-8").splitlines()
    corpus, gold = write("\n".join(lines[:3000])), write("\n".join(lines[-500:]))
    cli("train", "--task", "pos", corpus, "-o", path := corpus.with_suffix(".h5"))
    scores = json.loads(cli("evaluate", "-m", path, gold, "--json").stdout)
    assert scores["f1"] > 0.92 and scores["tagged_f1"] > 0.87


def _widen(file):
    file["tagger/schema"].attrs["width"] = 2


def _link(file):
    file.move("tagger", "elsewhere")
    file["tagger"] = h5py.SoftLink("/elsewhere")


def _spoil_a_symbol(file):
    file["tagger/tables/0/values"][0] = 1 << 20


@pytest.mark.parametrize("edit", [_widen, _link, _spoil_a_symbol])
def test_a_damaged_tagger_is_refused(saved, edit, tmp_path):
    with h5py.File(path := shutil.copy(saved, tmp_path), "r+") as file:
        edit(file)
    with pytest.raises(FileFormatError, match="damaged"):
        Model.load(path)


def test_spellings_of_chinese_words():
    words = "高高兴兴", "看一看", "中华人民共和国"
    assert list(map(pattern, words)) == ["AACC", "ABA", "ABCD+"]
    assert list(map(classes, ["1998年", "第三", "卡拉OK"])) == [
        "digit+date",
        "han+numeral",
        "han+letter",
    ]
