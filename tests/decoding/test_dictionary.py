import gzip
import io
import random

import pytest

from memm_mpi import InputError, Segmenter, limits, train
from tests.support import HELD_OUT, INPUTS

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
LINES = ["".join(line.split()) for line in HELD_OUT.read_text("utf-8").splitlines()]


@pytest.fixture
def load(tmp_path):
    def load(model_path, entries, **options):
        (tmp_path / "words.txt").write_text(entries, options.get("encoding", "utf-8"))
        segmenter = Segmenter.load(model_path)
        segmenter.load_userdict(tmp_path / "words.txt", **options)
        return segmenter

    return load


@pytest.mark.parametrize(
    "entries, text, word",
    [
        ("\ufeff星环咖啡\n", "去星环咖啡坐坐", "星环咖啡"),
        ("\n星环咖啡 3 nz\r\n\r\n", "去星环咖啡坐坐", "星环咖啡"),
        ("I/O端口", "检查I/O端口", "I/O端口"),
        ("Blue Fern\tnz", "去Blue Fern吃饭", "Blue Fern"),
        ("和服", "产品和服务", "和服"),
        ("天气\n天气很\n气很好", "今天天气很好", "天气很"),  # Leftmost, then longest.
    ],
)
def test_forced_entries(load, sample_model, entries, text, word):
    assert word in load(sample_model, entries, force=True).cut(text)


@pytest.mark.parametrize(
    "entries, text, words",
    [
        ("\ufeff星环咖啡\n", "去星环咖啡坐坐", {"星环咖啡"}),
        ("I/O端口", "检查I/O端口", {"I/O端口"}),
        ("和服", "产品和服务", {"和", "服务"}),
        ("茶\n茶马古道", "买茶马上走", {"茶", "马上"}),
    ],
)
def test_soft_entries_hold_a_new_word_but_yield_to_context(load, pku_model, entries, text, words):
    assert words <= set(load(pku_model, entries).cut(text))


def test_a_failed_long_match_changes_nothing(load, sample_model, segmenter):
    assert "茶马" not in load(sample_model, "茶\n茶马古道", force=True).cut("买茶马上走")
    listed = load(sample_model, "茶马古道")
    assert listed.nbest("买茶马上走", 16) == segmenter.nbest("买茶马上走", 16)


def test_listing_a_word_makes_it_likelier(load, sample_model, segmenter):
    def probability(segmenter):
        return sum(p for words, p in segmenter.nbest("烤面包", 4) if "面包" in words)

    assert probability(load(sample_model, "面包 1")) > probability(segmenter)


@pytest.mark.parametrize("force", [False, True])
def test_texts_without_an_entry_are_unchanged(load, sample_model, segmenter, force):
    listed = load(sample_model, "的龘\n今天天氣 0\n龘", force=force)
    assert listed.cut_batch(LINES) == segmenter.cut_batch(LINES)


def test_never_one_word(load, sample_model, segmenter):
    assert "天气" in segmenter.cut("今天天气很好")
    assert "天气" not in load(sample_model, "天气 0 n", force=True).cut("今天天气很好")
    for zero in 0, "0":
        segmenter.add_word("天气", force=True)
        segmenter.add_word("天气", zero)
        assert "天气" not in segmenter.cut("今天天气很好")


def test_deleting_a_word_with_a_space(segmenter):
    segmenter.add_word("Blue Fern", force=True)
    assert "Blue Fern" in segmenter.cut("去Blue Fern吃饭")
    segmenter.del_word("Blue Fern")
    assert " " in segmenter.cut("去Blue Fern吃饭")


@pytest.mark.parametrize(
    "entry, force, cause",
    [
        ("Blue Fern\tnz", False, "only a forced word may hold whitespace"),
        ("给a@b.org", False, "part of it is a link"),
        ("iPhone 0", False, "the rules allow no cut"),
        ("好" * (limits.SOFT_WORD_LENGTH + 1), False, "over 32 characters"),
        ("好" * (limits.FORCED_WORD_LENGTH + 1), True, "over 1000 characters"),
    ],
    ids=range(5),
)
def test_an_entry_that_cannot_work_is_reported(load, sample_model, entry, force, cause):
    with pytest.warns(UserWarning, match=f"words.txt, line 2: .*{cause}"):
        load(sample_model, f"天气\n{entry}\n", force=force)


def test_the_longest_entries_work(segmenter):
    forced, soft = "的" * limits.FORCED_WORD_LENGTH, "龘" * limits.SOFT_WORD_LENGTH
    segmenter.add_word(forced, force=True)
    assert segmenter.cut(forced + "好") == [forced, "好"]
    segmenter = Segmenter(train([[soft]] * 20))
    assert segmenter.cut(soft) == [soft]
    segmenter.del_word(soft)
    assert segmenter.cut(soft) != [soft]


def test_a_file_in_another_encoding(load, sample_model, segmenter, tmp_path):
    assert "气很" in load(sample_model, "气很", force=True, encoding="gbk").cut("天气很好")
    with pytest.raises(InputError, match=r"words.txt, line 1: .*save the file as UTF-8"):
        segmenter.load_userdict(tmp_path / "words.txt")


@pytest.mark.parametrize("word", ["", " \u3000"])
def test_an_empty_word_is_refused(segmenter, word):
    with pytest.raises(ValueError, match="empty"):
        segmenter.add_word(word)


@pytest.mark.parametrize(
    "source",
    [
        io.StringIO("\ufeff气很 3 n\r天气 0\r"),
        io.BytesIO("气很 3 n\r\n天气 0".encode()),
        io.BytesIO(gzip.compress("气很\n天气 0".encode())),
        ["气很 3 n\n", "", "天气 0"],
        iter([("气很",), ["天气", "0", "n"]]),
        {"气很": 0.5, "天气": 0}.items(),
    ],
)
def test_a_dictionary_need_not_be_a_path(segmenter, source):
    segmenter.load_userdict(path=source, force=True)
    assert "气很" in segmenter.cut("天气很好") and "天气" not in segmenter.cut("今天天气好")


@pytest.mark.parametrize("item", [("天气", "n"), (), ("", 3), 7, "天\n气", b"ab"])
def test_a_bad_item_adds_nothing(segmenter, item):
    with pytest.raises(InputError, match=r"line 2: expected .*\(word, frequency, tag\)"):
        segmenter.load_userdict(["气很", item], force=True)
    assert "气很" not in segmenter.cut("今天天气很好")


def test_one_note_counts_the_forbidden_words(segmenter, caplog):
    with caplog.at_level("INFO", "memm_mpi"):
        segmenter.load_userdict(INPUTS / "reported" / "zero_count.dict")
        segmenter.load_userdict(["天气\t0", "今天\t0", "面包\t5"])
    first, second = caplog.messages
    assert "zero_count.dict forbids 1 word:" in first and "forbids 2 words:" in second


def test_one_character_entries_change_nothing(segmenter):
    before = segmenter.cut_batch(LINES)
    segmenter.load_userdict([(char,) for char in set("".join(LINES))])
    assert segmenter.cut_batch(LINES) == before


def test_no_shorter_word_cuts_apart_a_listed_one(model):
    checked = 0
    for words in map(str.split, HELD_OUT.read_text("utf-8").splitlines()):
        segmenter, line, word = Segmenter(model), "".join(words), words[1] + words[2]
        start = len(words[0])
        token = word, start, start + len(word)
        segmenter.add_word(word)
        if token in segmenter.tokenize(line):
            for length in range(1, len(word)):
                for at in range(max(start + 1 - length, 0), start + len(word)):
                    segmenter.add_word(line[at : at + length])
            assert token in segmenter.tokenize(line)
            checked += 1
    assert checked > 10


def test_the_compiled_path_and_the_lattice_agree_as_the_dictionary_grows(segmenter):
    chance, text = random.Random(0), "".join(LINES)
    for _ in range(6):  # Past the table's first size, and over many rescalings of a long line.
        for at in chance.sample(range(len(text) - 5), 200):
            word = text[at : at + chance.randint(2, 5)]
            segmenter.add_word(word, force=chance.random() < 0.05)
        assert segmenter.cut(text) == segmenter.nbest(text, 1)[0][0]


def test_search_mode_finds_listed_words_inside_tokens(segmenter):
    segmenter.add_word("星环咖啡馆", force=True)
    segmenter.load_userdict(["星环", "咖啡馆", "咖啡 0", "馆", "AI"])
    text = "去星环咖啡馆 MAIN"
    assert segmenter.cut_for_search(text) == ["去", "星环", "星环咖啡馆", "咖啡馆", " ", "MAIN"]
    assert segmenter.tokenize(text, mode="search")[3] == ("咖啡馆", 3, 6)
    assert segmenter.cut_for_search("") == []
    with pytest.raises(InputError, match="unknown mode"):
        segmenter.tokenize(text, mode="full")


def test_search_mode_finds_the_lexicons_words(write):
    segmenter = Segmenter(train([["中华人民共和国"]] * 30, lexicon=write("人民\n共和国\n")))
    assert {"人民", "共和国", "中华人民共和国"} <= set(segmenter.cut_for_search("中华人民共和国"))


def test_search_mode_finds_known_words_inside_tokens():
    segmenter = Segmenter(
        train([["清华大学", "很", "大"], ["他", "在", "清华"], ["上", "大学"]] * 30)
    )
    assert segmenter.cut_for_search("清华大学很大") == ["清华", "清华大学", "大学", "很", "大"]
