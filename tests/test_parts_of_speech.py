"""Parts of speech as users get them: from Python, the commands and jieba's `posseg`."""

import inspect
import json
import math
import pickle
from dataclasses import replace

import jieba.posseg as original
import pytest

import memm_mpi.jieba.posseg as pseg
from memm_mpi import InputError, Model, Segmenter, adapt, jieba, stock, train
from memm_mpi.corpus.reader import read_tagged
from memm_mpi.jieba import shared
from tests.support import cli, refusal

# 工作 is a noun after 的 and a verb after 在. 会 is a verb after r and a noun after b.
CORPUS = """\
我们/r 在/p 工作/v 。/w
我们/r 的/u 工作/n 很/d 好/a 。/w
天气/n 很/d 好/a 。/w
甲/r 会/v
我/r 会/v
乙/b 会/n
丙/b 会/n
他/r 走/v
大型/b 车/n
"""
TEXT = "我们的工作很好。"
TAGGED = [tuple(token.split("/")) for token in CORPUS.splitlines()[1].split()]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pos")
    (folder / "corpus.txt").write_text(CORPUS * 8, "utf-8")
    train(folder / "corpus.txt", task="pos").save(folder / "model.h5")
    return folder / "model.h5"


@pytest.fixture
def segmenter(model):
    return Segmenter.load(model)


def scores(*arguments):
    return json.loads(cli("evaluate", *arguments, "--json").stdout)


def test_tags_follow_context(segmenter):
    assert segmenter.tag(TEXT) == TAGGED
    assert ("工作", "v") in segmenter.tag("我们在工作。")


@pytest.mark.parametrize("text", ["", " ", "好", "\0好\ud800", "看 http://a.cn/b 吧", " \u0301好"])
def test_the_words_are_those_of_cut(segmenter, text):
    assert [word for word, _ in segmenter.tag(text)] == segmenter.cut(text)


@pytest.mark.parametrize("space", [" ", "\r\n", "\u3000\t", "\x1c"])
def test_whitespace_leaves_its_neighbours_alone(segmenter, space):
    text = "".join(space + word for word, _ in TAGGED)
    assert segmenter.tag(text) == [each for pair in TAGGED for each in ((space, "x"), pair)]


def test_an_entrys_tag_is_used_and_informs_its_neighbours(segmenter):
    for given, following in ("r", "v"), ("b", "n"):
        segmenter.add_word("丁", tag=given, force=True)
        assert segmenter.tag("丁会") == [("丁", given), ("会", following)]
    segmenter.add_word("甲", tag="品牌")
    assert segmenter.tag("甲会") == [("甲", "品牌"), ("会", "v")]


def test_a_tag_stays_until_another_is_given_or_the_word_is_deleted(segmenter):
    segmenter.load_userdict(["天气 3 nz", ("天气", 5, math.nan), ("天气", 5, "a/b"), "天气"])
    assert segmenter.tag("天气") == [("天气", "nz")]
    segmenter.del_word("天气")
    segmenter.add_word("天气")
    assert segmenter.tag("天气") == [("天气", "n")]


def test_tags_are_pickled(segmenter):
    segmenter.add_word("Blue Fern", tag="nz", force=True)
    assert pickle.loads(pickle.dumps(segmenter)).tag("Blue Fern") == [("Blue Fern", "nz")]


def test_the_first_releases_state_has_no_tags(model):
    segmenter = Segmenter.__new__(Segmenter)
    segmenter.__setstate__({"model": Model.load(model), "rules": [], "words": {"天气很": 2}})
    assert segmenter.cut("天气很好") == ["天气很", "好"]


def test_a_model_without_a_tagger_says_how_to_get_one(sample_model, write):
    with pytest.raises(InputError, match="--task pos"):
        Segmenter.load(sample_model).tag("")
    assert "--task pos" in refusal("segment", "-m", sample_model, "--pos", write(""))
    assert "--task pos" in refusal("evaluate", "-m", sample_model, "--pos", write(CORPUS))


def test_the_stock_tagger_is_fetched_once_and_only_to_tag(model, tmp_path, monkeypatch, write):
    both, fetched = Model.load(model), []
    both.tagger.save(tagger := tmp_path / "tagger.h5")
    marked = replace(both, tagger=None, training=both.training | {"from_stock": True})
    marked.save(path := tmp_path / "stock.h5")
    monkeypatch.setattr(stock, "stock_tagger_path", lambda: fetched.append(tagger) or tagger)

    corrected = Segmenter(train([["天气", "好"]], init=path, max_iter=1))
    corrected.cut(TEXT)
    assert "tagged_f1" not in scores(write(GOLD), "-m", path) and not fetched
    assert corrected.tag(TEXT) == pickle.loads(pickle.dumps(corrected)).tag(TEXT) == TAGGED
    assert len(fetched) == 1
    assert "tagged_f1" in scores(write(GOLD), "-m", path, "--pos")


@pytest.mark.filterwarnings("ignore:no new words")
def test_the_stock_model_tags_and_so_does_one_adapted_from_it(stock_model):
    expected = [("我们", "r"), ("在", "p"), ("北京", "ns"), ("学习", "v")]
    assert Segmenter.load().tag("我们在北京学习") == expected
    assert Segmenter(adapt(Model.load(), [TEXT])).tag("我们在北京学习") == expected


def test_the_commands_output_is_a_corpus(model, segmenter, write):
    lines = [TEXT, "", "天气 / 很好 http://a.cn/b/c 1/3 [好]", "我们在工作。"]
    output = cli("segment", "-m", model, "--pos", write("\n".join(lines))).stdout
    assert output.startswith("我们/r  的/u  工作/n  很/d  好/a  。/w\n\n")
    read = [rows for part in read_tagged([write(output)]) for rows in part.sentences()]
    assert read == [[[*p] for p in segmenter.tag(line) if p[0] != " "] for line in lines if line]


def test_json_lines_have_tags(model):
    flags = "--pos", "--field", "t", "--to", "jsonl"
    output = cli("segment", "-m", model, *flags, input='{"t": "天气 很好"}\n{"t": null}\n').stdout
    record, null = map(json.loads, output.splitlines())
    assert (record["words"], record["tags"]) == (["天气", "很", "好"], ["n", "d", "a"])
    assert [token["tag"] for token in record["tokens"]] == ["n", "x", "d", "a"]
    assert null["tags"] is None


@pytest.mark.mpi
def test_ranks_and_threads_tag_a_folder(model, write, tmp_path):
    (folder := tmp_path / "in").mkdir()
    for number in range(20):
        (folder / f"{number}.txt").write_text("天气很好。\n", "utf-8")
    flags = "--pos", "--user-dict", write("天气 nz\n"), "--threads", 2, "-o", tmp_path / "out"
    cli("segment", "-m", model, folder, *flags, ranks=2)
    outputs = [path.read_text("utf-8") for path in (tmp_path / "out").iterdir()]
    assert outputs == ["天气/nz  很/d  好/a  。/w\n"] * 20


@pytest.mark.parametrize("flags", [["--search"], ["--nbest", "2"]])
def test_overlapping_and_rival_cuts_are_not_tagged(model, flags):
    assert f"--pos or {flags[0]}" in refusal("segment", "-m", model, "--pos", *flags)


# The model gives 天气/n 很/d 好/a 。/w twice: six words are right, and five of their tags.
GOLD = "天气/n 很/a 好/a 。/w\n天气/n 很好/a 。/w\n"


def test_tagged_f1_needs_both_span_and_tag(model, write):
    by_model = scores(write(GOLD), "-m", model)
    by_file = scores(write(GOLD), "--predicted", write("天气/n 很/d 好/a 。/w\n" * 2))
    for each in by_model, by_file:
        assert (each["f1"], each["tagged_f1"]) == (2 * 6 / 15, 2 * 5 / 15)


def test_tags_are_laid_on_a_gold_text_that_differs(write):
    predicted = write("天气/n 很/a 好/a 。/w\n啊/y 天气/n 很好/d 。/w\n")
    assert scores(write(GOLD), "--predicted", predicted)["tagged_f1"] == 6 / 7


def test_no_tagged_f1_unless_every_sentence_has_tags(model, write):
    bare = write("天气 很 好 。\n天气 很好 。\n")
    assert "tagged_f1" not in scores(write(GOLD), bare, "-m", model)
    assert "tagged_f1" not in scores(write(GOLD), "--predicted", bare)
    assert "needs parts of speech" in refusal("evaluate", bare, "-m", model, "--pos")
    assert "needs parts of speech" in refusal("evaluate", write(GOLD), "--predicted", bare, "--pos")


def test_models_are_compared_on_what_both_give(model, sample_model, write):
    gold = write(GOLD * 15)
    assert scores(gold, "-m", model, "-m", model)["difference"]["tagged_f1"]["value"] == 0
    mixed = scores(gold, "-m", sample_model, "-m", model)
    assert mixed["b"]["tagged_f1"] == 2 * 5 / 15 and list(mixed["difference"]) == ["f1"]


def test_posseg_is_called_as_jiebas_is(segmenter, monkeypatch):
    monkeypatch.setattr(shared, "_segmenter", segmenter)
    for name in "cut", "lcut":
        ours, theirs = (inspect.signature(getattr(each, name)) for each in (pseg, original))
        assert list(ours.parameters) == list(theirs.parameters)
    assert jieba.posseg is pseg and inspect.isgenerator(pseg.cut(TEXT))
    assert [(pair.word, pair.flag) for pair in pseg.cut(TEXT.encode())] == TAGGED
    jieba.add_word("天气", tag="nz")
    assert [*map(str, pseg.lcut("天气  \r\n"))] == ["天气/nz", " /x", " /x", "\r\n/x"]


def test_pairs_behave_as_jiebas():
    def behaviour(pair):
        a, b = pair("湖", "n"), pair("湖", "v")
        shown = str(a), repr(a), [*a], vars(a), a.encode("gbk"), hash(a)
        return shown, a == b, a == pair("湖", "n"), a == ("湖", "n"), a < b, a > pair("一", "z")

    assert behaviour(pseg.pair) == behaviour(original.pair)
