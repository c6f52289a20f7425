"""memm_mpi.jieba is called as jieba is, and answers in its types."""

import inspect
import io
import logging
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import jieba as original
import pytest

import memm_mpi.jieba as jieba
from memm_mpi import Model, Segmenter
from memm_mpi.jieba import shared
from tests.support import run

TEXT = "南京市长江大桥上的车辆排起了长队。"
SPACED = " 天气  很\t\t好\r\n\r\n\n\r我们\u3000\u3000学习\xa0\x1c\u2028 "


@pytest.fixture(autouse=True)
def loads(monkeypatch, sample_model):
    """Stands the sample model in for the stock one, and lists the segmenters that are loaded."""
    loaded = []

    def load():
        time.sleep(0.01)  # Lets other threads in.
        loaded.append(Segmenter(Model.load(sample_model)))
        return loaded[-1]

    monkeypatch.setattr(Segmenter, "load", load)
    monkeypatch.setattr(shared, "_segmenter", None)
    return loaded


@pytest.fixture(scope="module")
def peer(tmp_path_factory):
    """jieba itself, with a dictionary that is quick to load."""
    folder = tmp_path_factory.mktemp("jieba")
    (folder / "dict.txt").write_text("天气 5\n我们 5\n学习 5\n很 5\n好 5\n", "utf-8")
    tokenizer = original.Tokenizer(str(folder / "dict.txt"))
    tokenizer.tmp_dir = str(folder)
    return tokenizer


def parameters(function):
    return [(p.name, p.kind, p.default) for p in inspect.signature(function).parameters.values()]


def types_in(result):
    if isinstance(result, tuple):
        return tuple(map(type, result))
    if isinstance(result, list) or inspect.isgenerator(result):
        return type(result), set(map(types_in, result))
    return type(result)


@pytest.mark.parametrize("name", jieba.__all__)
def test_arguments_are_jiebas(name):
    # jieba's lcut hands *args and **kwargs on to cut.
    theirs = getattr(original, name.replace("lcut", "cut"))
    assert parameters(getattr(jieba, name)) == parameters(theirs)


CUTS = [
    ("cut", {}),
    ("cut", {"HMM": False, "use_paddle": True}),
    ("lcut", {}),
    ("cut_for_search", {}),
    ("lcut_for_search", {"HMM": False}),
    ("tokenize", {}),
    ("tokenize", {"mode": "search"}),
]


@pytest.mark.parametrize(
    "name, argument, options",
    [
        *[(name, text, options) for name, options in CUTS for text in (TEXT, SPACED, "")],
        ("cut", TEXT, {"cut_all": True}),
        ("lcut", TEXT.encode(), {"cut_all": True}),
        ("initialize", None, {}),
        ("load_userdict", ["蓝蕨 3 n"], {}),
        ("add_word", "蓝蕨".encode(), {"freq": "3", "tag": "n"}),
        ("add_word", "", {}),
        ("del_word", "蓝蕨", {}),
        ("suggest_freq", "蓝蕨", {"tune": True}),
        ("suggest_freq", ["蓝", "蕨".encode()], {"tune": True}),
    ],
)
def test_results_have_jiebas_types(name, argument, options, peer):
    ours, theirs = (getattr(each, name)(argument, **options) for each in (jieba, peer))
    assert types_in(ours) == types_in(theirs)


@pytest.mark.parametrize("name, options", CUTS)
def test_whitespace_is_cut_as_jieba_cuts_it(name, options, peer):
    def spaces(module):
        tokens = getattr(module, name)(SPACED, **options)
        return [token for token in tokens if token[0].isspace()]

    assert spaces(jieba) == spaces(peer) != []


def test_words_are_the_segmenters(loads):
    words, (segmenter,) = jieba.lcut(TEXT), loads
    assert words == segmenter.cut(TEXT) == list(jieba.cut(TEXT, HMM=False, use_paddle=True))
    assert list(jieba.tokenize(TEXT)) == segmenter.tokenize(TEXT)
    assert "".join(jieba.cut(SPACED)) == SPACED


def test_every_way_to_search_gives_the_segmenters_words(loads):
    jieba.load_userdict(["长江大桥", "长江", "大桥"])
    words = loads[0].cut_for_search(TEXT)
    assert set(words) > set(jieba.cut(TEXT))
    assert jieba.lcut_for_search(TEXT) == list(jieba.cut_for_search(TEXT)) == words
    assert jieba.lcut(TEXT, True) == list(jieba.cut(TEXT, cut_all=True)) == words
    for mode in "search", "anything":
        assert [TEXT[start:end] for _, start, end in jieba.tokenize(TEXT, mode)] == words


def test_bytes_are_utf8():
    assert jieba.lcut(TEXT.encode()) == jieba.lcut(bytearray(TEXT.encode())) == jieba.lcut(TEXT)
    with pytest.raises(UnicodeDecodeError):
        jieba.lcut(TEXT.encode("gbk"))


def test_tokenize_refuses_bytes_as_jieba_does(peer):
    for module in jieba, peer:
        tokens = module.tokenize(TEXT.encode())
        with pytest.raises(ValueError):
            next(tokens)


def test_a_missing_value_is_refused():
    with pytest.raises(TypeError, match="not float"):
        jieba.lcut(float("nan"))


ADDITIONS = {
    "add_word": lambda word, write: jieba.add_word(word),
    "bytes": lambda word, write: jieba.add_word(word.encode(), 10, "n"),
    "suggest_freq": lambda word, write: jieba.suggest_freq(word, tune=True),
    "suggested": lambda word, write: jieba.add_word(word, jieba.suggest_freq(word)),
    "path": lambda word, write: jieba.load_userdict(str(write(f"{word} 3 n\n"))),
    "file": lambda word, write: jieba.load_userdict(f=io.BytesIO(word.encode())),
    "initialize": lambda word, write: jieba.initialize(write(f"{word} 3\n")),
}


@pytest.mark.parametrize("add", ADDITIONS.values(), ids=ADDITIONS)
def test_a_word_can_be_added(add, write):
    jieba.suggest_freq("青禾里")
    assert "青禾里" not in jieba.lcut("我们在青禾里学习")
    add("青禾里", write)
    assert "青禾里" in jieba.lcut("我们在青禾里学习")


REMOVALS = {
    "del_word": lambda: jieba.del_word("今天"),
    "suggest_freq": lambda: jieba.suggest_freq(("今", "天"), True),
    "suggested": lambda: jieba.add_word("今天", jieba.suggest_freq(["今", "天"])),
}


@pytest.mark.parametrize("remove", REMOVALS.values(), ids=REMOVALS)
def test_a_word_can_be_parted(remove):
    jieba.suggest_freq(("今", "天"))
    assert "今天" in jieba.lcut("今天天气很好")
    remove()
    assert "今天" not in jieba.lcut("今天天气很好")


def test_threads_that_race_load_one_model(loads):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(jieba.initialize, [None] * 4))
    assert len(loads) == 1


def test_importing_loads_nothing_heavy():
    program = "import sys, memm_mpi.jieba; print(*sys.modules)"
    modules = set(run(sys.executable, "-c", program).stdout.split())
    assert "memm_mpi.jieba" in modules
    assert modules.isdisjoint({"numpy", "numba", "h5py", "jieba", "memm_mpi.model"})


def test_the_log_level_quietens_the_stock_model_and_loads_nothing(caplog, loads):
    caplog.set_level(logging.INFO, "memm_mpi")  # Also restores the level afterwards.
    log = logging.getLogger("memm_mpi.stock.building")
    jieba.setLogLevel(logging.ERROR)
    log.warning("hidden")
    jieba.setLogLevel("INFO")
    log.info("shown")
    assert caplog.messages == ["shown"]
    assert not loads
