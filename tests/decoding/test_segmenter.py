import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from memm_mpi import InputError, Segmenter, Tagger, limits
from memm_mpi.decoding.engine import _USUAL_LENGTH
from tests.support import HELD_OUT, run

LINES = ["".join(line.split()) for line in HELD_OUT.read_text("utf-8").splitlines()]


def test_an_ordinary_sentence(segmenter):
    assert segmenter.lcut("今天天气很好") == ["今天", "天气", "很", "好"]
    assert segmenter.tokenize("天气 好") == [("天气", 0, 2), (" ", 2, 3), ("好", 3, 4)]
    assert segmenter.cut_batch(iter(["", "好"])) == [[], ["好"]]
    assert segmenter.nbest("", 3) == [([], 1.0)]


def test_width_is_folded_for_features_only(model):
    segmenter = Segmenter(model, rules=[])
    assert segmenter.probabilities("共１２人，好") == segmenter.probabilities("共12人,好")


@pytest.mark.parametrize("size", [_USUAL_LENGTH, _USUAL_LENGTH + 1])
def test_lines_that_just_fill_the_buffers(segmenter, size):
    for text in ("".join(LINES) * 20)[:size], ("好 " * size)[:size]:
        assert segmenter.cut(text) == segmenter.nbest(text, 1)[0][0]


def test_the_tail_of_a_huge_line_is_cut_like_its_head(segmenter):
    unit = "".join(char for char in "".join(LINES) if "一" <= char <= "鿿")[:1000]
    first, middle, last = [], [], []
    for word, start, _ in segmenter.tokenize(unit * 3):
        (first, middle, last)[start // len(unit)].append(word)
    assert segmenter.cut(unit * 2000) == first + middle * 1998 + last


def test_a_pickle_keeps_words_and_rules(model):
    segmenter, text = Segmenter(model, rules=[]), "今天天气很好，a@b.org也很好"
    segmenter.add_word("气很", force=True)
    segmenter.add_word("也很")
    segmenter.del_word("今天")
    expected = segmenter.nbest(text, 20)
    script = "import pickle, sys; print(ascii(pickle.loads(bytes.fromhex(input())).nbest(%a, 20)))"
    result = run(sys.executable, "-c", script % text, input=pickle.dumps(segmenter).hex())
    assert result.stdout.strip() == ascii(expected)


def test_threads_share_a_segmenter_while_words_are_added(segmenter):
    texts = [line * 20 + "🇨🇳" * (number % 2) for number, line in enumerate(LINES)] * 4
    expected = segmenter.cut_batch(texts)
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(segmenter.cut, texts)
        for number in range(3000):
            segmenter.add_word(f"的龘{number}")
        assert list(found) == expected


def test_decoding_imports_neither_mpi_nor_training(sample_model):
    script = (
        "import sys; from memm_mpi import Segmenter, Tagger;"
        "Segmenter.load(sys.argv[1]).nbest('ab', 2); print(*sys.modules)"
    )
    modules = run(sys.executable, "-c", script, sample_model).stdout.split()
    assert "memm_mpi.decoding.tagger" in modules
    assert not [name for name in modules if name.startswith(("mpi4py", "memm_mpi.training"))]


@pytest.mark.parametrize("value", [None, b"ab", float("nan"), ["好"], []])
def test_only_text_is_taken(segmenter, value):
    for method in segmenter.cut, segmenter.tokenize, segmenter.probabilities, segmenter.add_word:
        with pytest.raises(TypeError, match="expected a str"):
            method(value)


def test_likely_slips(segmenter, model, sample_model):
    with pytest.raises(TypeError, match="use cut"):
        segmenter.cut_batch("今天")
    with pytest.raises(TypeError, match=r"Segmenter\.load"):
        Segmenter(sample_model)
    with pytest.raises(InputError, match="Segmenter"):
        Tagger(model)


def test_limits(segmenter):
    with pytest.raises(InputError, match="at most 10,000,000 characters"):
        segmenter.cut("a" * (limits.LINE_LENGTH + 1))
    with pytest.raises(InputError, match="at most 100,000,000"):
        segmenter.nbest("a" * (limits.NBEST_CHARACTERS // limits.NBEST + 1), limits.NBEST)
