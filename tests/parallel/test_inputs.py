"""Corpora and feature stores, read by several ranks."""

import os

import pytest

import memm_mpi
from memm_mpi import Model
from tests.parallel.support import IS_OPEN_MPI, assert_same_steps, refuse_each, train_each
from tests.support import CHUNKS, INPUTS, SAMPLE, cli, refusal, started

pytestmark = pytest.mark.mpi


@pytest.mark.slow
def test_every_form_gives_the_same_model(tmp_path):
    jobs = {
        path.name: {"corpus": path, "encoding": path.suffix[1:] if path.stem == "words" else None}
        for path in (INPUTS / "same").iterdir()
    }
    models = train_each(3, tmp_path, {name: job | {"max_iter": 4} for name, job in jobs.items()})
    expected = memm_mpi.train(INPUTS / "expected.columns", max_iter=4)
    for model in models.values():
        assert_same_steps(model, expected)


def test_a_bad_corpus_gets_on_every_rank_the_message_it_gets_alone(tmp_path):
    jobs = {path.name: {"corpus": path} for path in (INPUTS / "refused").iterdir()}
    for name, messages in refuse_each(3, tmp_path, jobs).items():
        with pytest.raises(memm_mpi.MemmError, match=name) as alone:
            memm_mpi.train(**jobs[name])
        assert messages == [str(alone.value)] * 3


def test_the_command_refuses_a_bad_corpus_once_and_writes_nothing(tmp_path):
    command = "train", INPUTS / "refused" / "illegal_run_line_5.txt"
    assert refusal(*command, ranks=3, cwd=tmp_path) == refusal(*command, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not IS_OPEN_MPI, reason="MPICH passes it on")
def test_standard_input_is_refused_where_it_would_never_end(tmp_path):
    assert "named pipe" in refusal("train", "-", ranks=3, cwd=tmp_path)


def test_a_named_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with started("cp", SAMPLE, pipe):
        cli("train", pipe, "--max-iter", 4, ranks=3, cwd=tmp_path)
    assert_same_steps(Model.load(tmp_path / "model.h5"), memm_mpi.train(SAMPLE, max_iter=4))


@pytest.mark.skipif(IS_OPEN_MPI, reason="its mpirun never closes standard input")
@pytest.mark.slow
def test_standard_input(tmp_path):
    text = SAMPLE.read_text("utf-8")
    cli("train", "-", "--max-iter", 4, input=text, ranks=3, cwd=tmp_path)
    assert_same_steps(Model.load(tmp_path / "model.h5"), memm_mpi.train(SAMPLE, max_iter=4))


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    path = tmp_path_factory.mktemp("store") / "features.h5"
    cli("featurize", SAMPLE, "-o", path, "--min-count", 2, ranks=2)
    return path


@pytest.mark.slow
def test_a_store_from_two_ranks_trains_on_three_like_its_corpus(store, tmp_path):
    tagged = tmp_path / "tagged.h5"
    cli("featurize", CHUNKS, "-o", tagged, "--task", "tag", "--dev-fraction", 0.2, ranks=2)
    jobs = {
        "root": {"corpus": store, "max_iter": 4},
        "sharded": {"corpus": store, "max_iter": 4, "partition": "sharded", "min_count": 2},
        "tags": {"corpus": tagged, "max_iter": 4},
    }
    models = train_each(3, tmp_path, jobs)
    expected = memm_mpi.train(SAMPLE, min_count=2, max_iter=4)
    assert_same_steps(models["root"], expected)
    assert_same_steps(models["sharded"], expected)
    assert_same_steps(
        models["tags"], memm_mpi.train(CHUNKS, task="tag", dev_fraction=0.2, max_iter=4)
    )


@pytest.mark.parametrize(
    ("flag", "value", "ranks"),
    [
        ("--min-count", 3, 2),
        ("--templates", "unigrams.txt", None),
        ("--pairs", "observed", None),
        ("--task", "tag", None),
        ("--dev-fraction", 0.1, None),
    ],
)
def test_a_store_refuses_a_flag_that_differs(store, flag, value, ranks, tmp_path):
    (tmp_path / "unigrams.txt").write_text("U00:%x[0,0]\n")
    assert f"{flag} differs" in refusal("train", store, flag, value, ranks=ranks, cwd=tmp_path)
