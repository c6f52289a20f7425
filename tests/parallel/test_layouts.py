"""However the work is divided, the model is the same."""

import sys

import pytest

import memm_mpi
from memm_mpi import Model
from tests.parallel.support import (
    PROGRAMS,
    assert_close,
    assert_identical,
    train_each,
    weights,
)
from tests.support import CHUNKS, HELD_OUT, SAMPLE, cli, run

pytestmark = pytest.mark.mpi
TIGHT = {"corpus": SAMPLE, "tol": 1e-6, "threads": 1}
PARTITIONS = ("root", "sharded")


@pytest.fixture(scope="module")
def alone():
    return memm_mpi.train(**TIGHT)


@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
def test_ranks_threads_and_partitions_agree_and_repeat(ranks, alone, tmp_path):
    layouts = {
        f"{partition}-{threads}": TIGHT | {"partition": partition, "threads": threads}
        for partition in PARTITIONS
        for threads in (1, 2)
    }
    repeats = {f"{name}-again": options for name, options in layouts.items()}
    models = train_each(ranks, tmp_path, layouts | repeats)
    for name, options in layouts.items():
        record = models[name].training
        assert (record["ranks"], record["threads"]) == (ranks, options["threads"])
        assert_close(models[name], alone)
        assert_identical(models[f"{name}-again"], models[name])


VARIANTS = {
    "min-count": {"min_count": 3},
    "observed-pairs": {"pairs": "observed"},
    "memm": {"model_type": "memm"},
    "crf": {"model_type": "crf"},
    "tagging": {"corpus": CHUNKS, "task": "tag"},
    "tagging-observed": {"corpus": CHUNKS, "task": "tag", "pairs": "observed"},
    "several-files": {"corpus": [HELD_OUT, SAMPLE]},
    "one-sentence": {"corpus": [["我们", "去", "公园"]]},
    "two-tagged": {"corpus": [[["we", "N"], ["go", "V"]], [["go", "V"]]], "task": "tag"},
    "init": {"corpus": HELD_OUT},
    "dev": {"dev": HELD_OUT, "max_iter": 4},
    "dev-fraction": {"dev_fraction": 0.2, "max_iter": 4},
    "l1": {"l1": 0.3},
}


@pytest.fixture(scope="module")
def variants(tmp_path_factory, sample_model):
    """By name: the model from one process, and that from three ranks with each partition."""
    jobs = {name: TIGHT | options for name, options in VARIANTS.items()}
    jobs["init"]["init"] = sample_model
    spread = {
        f"{name}-{partition}": options | {"partition": partition}
        for name, options in jobs.items()
        for partition in PARTITIONS
    }
    models = train_each(3, tmp_path_factory.mktemp("variants"), spread)
    return lambda name, partition: (memm_mpi.train(**jobs[name]), models[f"{name}-{partition}"])


@pytest.mark.parametrize("partition", PARTITIONS)
@pytest.mark.parametrize("name", [name for name in VARIANTS if name != "l1"])
def test_options_mean_the_same_on_three_ranks(variants, name, partition):
    expected, model = variants(name, partition)
    assert_close(model, expected)
    scores = expected.training["history"]["dev_score"]
    assert model.training["history"]["dev_score"] == pytest.approx(scores, abs=0.003)


@pytest.mark.parametrize("partition", PARTITIONS)
def test_l1_is_as_sparse_on_three_ranks(variants, partition):
    expected, model = variants("l1", partition)
    assert model.training["objective"] == pytest.approx(expected.training["objective"], rel=1e-3)
    assert (weights(model) != 0).sum() == pytest.approx((weights(expected) != 0).sum(), rel=0.05)


def test_scipy_finds_the_same_optimum_over_ranks(tmp_path):
    options = TIGHT | {"corpus": HELD_OUT}
    models = train_each(2, tmp_path, {"scipy": options | {"optimizer": "scipy"}})
    assert_close(models["scipy"], memm_mpi.train(**options))


def test_more_ranks_than_sentences_in_a_file(tmp_path):
    corpus, path = tmp_path / "two.txt", tmp_path / "model.h5"
    corpus.write_text("我们 去 公园\n他们 在 家\n", "utf-8")
    cli("train", corpus, "-o", path, "--partition", "sharded", "--tol", 1e-6, ranks=4)
    assert_close(Model.load(path), memm_mpi.train(corpus, tol=1e-6))


def test_halves_of_a_split_communicator_train_apart(tmp_path):
    run(sys.executable, "-m", "mpi4py", PROGRAMS / "split_world.py", SAMPLE, tmp_path, ranks=4)
    sentences = [line.split() for line in SAMPLE.read_text("utf-8").splitlines()]
    for half in (0, 1):
        first, second = (Model.load(tmp_path / f"{rank}.h5") for rank in (half, half + 2))
        assert first.training["ranks"] == 2
        assert_close(first, memm_mpi.train(sentences[half::2], tol=1e-6))
        assert_identical(second, first)
