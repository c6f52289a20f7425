"""What training takes from partly labelled files, and what it must not."""

import random

import h5py
import numpy as np
import pytest

import memm_mpi
from memm_mpi.corpus import BMES
from memm_mpi.corpus.formats.partial import partial_line
from memm_mpi.corpus.labels import UNKNOWN
from memm_mpi.features.examples import count_transitions, observe_pairs
from memm_mpi.parallel.launch import communicator_of
from memm_mpi.settings import Settings
from memm_mpi.training.job import Job
from tests.parallel.support import assert_same_steps, train_each
from tests.storage.support import arrays_of
from tests.support import HELD_OUT, SAMPLE, cli, refusal, sentences_of

FEW = "湖-水|很 清?澈|了\n图-书-馆|开-门 了\n湖-水|清\n"


def marks_of(words):
    return "|".join("-" * (len(word) - 1) for word in words)


def with_gaps_hidden(path, share):
    rng = random.Random(0)
    return [
        ("".join(words), "".join(" " if rng.random() < share else m for m in marks_of(words)))
        for words in sentences_of(path)
    ]


def as_text(sentences):
    return "".join(partial_line(*sentence) + "\n" for sentence in sentences)


def known_words(model):
    known = model.schema.columns.known
    return dict(zip(known.words, known.counts.tolist(), strict=True))


def transitions(model):
    names, counts = [*model.schema.tags, "#"], model.transitions.counts
    return {f"{names[a]} {names[b]}": counts[a, b] for a, b in np.argwhere(counts)}


def test_only_known_words_and_transitions_are_counted(write):
    model = memm_mpi.train([write(FEW), write("很 好看\n")], format="partial", max_iter=1)
    assert known_words(model) == {"湖水": 2, "了": 1, "图书馆": 1, "清": 1, "很": 1, "好看": 1}
    assert transitions(model) == {
        **{"# B": 3, "# S": 1, "B M": 1, "B E": 3, "M E": 1},
        **{"E B": 1, "E S": 1, "S B": 1, "E #": 1, "S #": 2},
    }


def test_an_unknown_tag_is_no_tag_pair_or_transition(write, tmp_path):
    settings = Settings(task="tag", format="partial", templates=write("c0[0]\n"))
    with communicator_of(None) as comm:
        corpus = write("a X\nb ?\nc Y\n\nb ?\na X\nc Y\n")
        dataset = Job(settings, comm).featurize(corpus, tmp_path / "store.h5")
    assert dataset.schema.tags == ("X", "Y")
    assert count_transitions(dataset.train.pieces, 2).tolist() == [[0, 1, 0], [0, 0, 2], [1, 0, 0]]
    (observed,) = observe_pairs(dataset.train, dataset.schema.templates.tables, 2)
    assert np.unpackbits(observed, axis=1, count=2).tolist() == [[1, 0], [0, 0], [0, 1]]


def test_corrections_are_learned_and_the_initial_words_kept(write, sample_model):
    before = memm_mpi.Model.load(sample_model)
    assert memm_mpi.Segmenter(before).cut("我们在图书馆") != ["我", "们在", "图书馆"]
    after = memm_mpi.train(write("我|们-在 图 书 馆\n" * 20), init=sample_model)
    assert memm_mpi.Segmenter(after).cut("我们在图书馆") == ["我", "们在", "图书馆"]
    words = known_words(before)
    assert known_words(after) == words | {"我": words.get("我", 0) + 20}


def test_the_held_out_score_is_the_accuracy_over_known_gaps(write):
    dev = with_gaps_hidden(HELD_OUT, 0.7)
    model = memm_mpi.train(write(as_text(with_gaps_hidden(SAMPLE, 0.5))), dev=write(as_text(dev)))
    segmenter = memm_mpi.Segmenter(model, rules=[])
    right = [
        mark == found
        for text, marks in dev
        for mark, found in zip(marks, marks_of(segmenter.cut(text)), strict=True)
        if mark != " "
    ]
    score = model.training["history"]["dev_score"][model.training["kept_iteration"] - 1]
    assert score == pytest.approx(np.mean(right))
    assert score > 0.8


@pytest.mark.parametrize(
    ("text", "task"),
    [("湖 水?清\n好\n", "segment"), ("湖\t?\n水\t?\n", "segment"), ("a ?\nb ?\n", "tag")],
)
def test_text_with_no_known_label_is_refused(write, tmp_path, text, task):
    flags = "--format", "partial", "--task", task, "-o", tmp_path / "out.h5"
    whole = write("a B\nb E\n")
    assert "training text has no known label" in refusal("train", write(text), *flags)
    assert "held-out text has no known" in refusal("train", whole, "--dev", write(text), *flags)


def test_a_store_keeps_the_labels_and_checks_them(write, tmp_path):
    corpus, store = write(FEW), tmp_path / "store.h5"
    cli("featurize", corpus, "-o", store)
    stored, direct = (memm_mpi.train(source, max_iter=3) for source in (store, corpus))
    assert stored.training["objective"] == pytest.approx(direct.training["objective"])
    for impossible in len(BMES), UNKNOWN + 0b1111, UNKNOWN + 0b10000:
        with h5py.File(store, "r+") as file:
            assert file.attrs["format_version"] == 2
            file["train/tags"][np.argmax(file["train/tags"][:] != 0xFFFF)] = impossible
        assert "tags do not match" in refusal("train", store, "-o", tmp_path / "model.h5")


@pytest.mark.mpi
def test_ranks_that_read_byte_ranges_make_the_store_that_one_does(write, tmp_path):
    corpus = SAMPLE, write(as_text(with_gaps_hidden(SAMPLE, 0.5)) * 2)
    for ranks in None, 2:
        flags = "--format", "partial", "--dev-fraction", 0.1, "-o", tmp_path / f"{ranks}.h5"
        cli("featurize", *corpus, *flags, ranks=ranks)
    alone, shared = (arrays_of(tmp_path / f"{ranks}.h5") for ranks in (None, 2))
    assert b'"sha256": ""' in shared.pop("header").tobytes()
    del alone["header"]
    np.testing.assert_equal(shared, alone)


@pytest.mark.mpi
def test_two_ranks_train_on_whole_and_partial_files_like_one(write, tmp_path):
    corpus = HELD_OUT, write(as_text(with_gaps_hidden(SAMPLE, 0.5)))
    common = {"corpus": corpus, "format": "partial", "max_iter": 3, "threads": 1}
    jobs = {partition: common | {"partition": partition} for partition in ("root", "sharded")}
    alone = memm_mpi.train(**common)
    for model in train_each(2, tmp_path, jobs).values():
        assert_same_steps(model, alone)
        assert known_words(model) == known_words(alone)
