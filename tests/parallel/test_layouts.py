"""However the work is divided, the model is the same."""

import sys

import pytest

import memm_mpi
from memm_mpi import Model
from tests.parallel.support import (
    PROGRAMS,
    assert_close,
    assert_identical,
    assert_same_steps,
    train_each,
    weights,
)
from tests.support import CHUNKS, HELD_OUT, SAMPLE, cli, run

pytestmark = [pytest.mark.mpi, pytest.mark.slow]
# Ranks that outnumber the cores iterate slowly, so most runs are short and compared step by step.
SHORT = {"corpus": SAMPLE, "max_iter": 5, "threads": 1}
TIGHT = {"corpus": HELD_OUT, "tol": 1e-6, "threads": 1}
PARTITIONS = ("root", "sharded")


@pytest.mark.parametrize("ranks", [1, 2, 5])
def test_ranks_threads_and_partitions_agree_and_repeat(ranks, tmp_path):
    layouts = {
        f"{partition}-{threads}": SHORT | {"partition": partition, "threads": threads}
        for partition in PARTITIONS
        for threads in (1, 2)
    }
    repeats = {f"{name}-again": options for name, options in layouts.items()}
    models, alone = train_each(ranks, tmp_path, layouts | repeats), memm_mpi.train(**SHORT)
    for name, options in layouts.items():
        record = models[name].training
        assert (record["ranks"], record["threads"]) == (ranks, options["threads"])
        assert_same_steps(models[name], alone)
        assert_identical(models[f"{name}-again"], models[name])


VARIANTS = {
    "plain": {},
    "min-count": {"min_count": 3},
    "observed-pairs": {"pairs": "observed"},
    "memm": {"model_type": "memm"},
    "crf": {"model_type": "crf"},
    "tagging-all": {"corpus": CHUNKS, "task": "tag", "pairs": "all"},
    "tagging-observed": {"corpus": CHUNKS, "task": "tag", "pairs": "observed"},
    "several-files": {"corpus": [HELD_OUT, SAMPLE]},
    "one-sentence": {"corpus": [["我们", "去", "公园"]]},
    "two-tagged": {"corpus": [[["we", "N"], ["go", "V"]], [["go", "V"]]], "task": "tag"},
    "init": {"corpus": HELD_OUT},
    "dev": {"dev": HELD_OUT, "max_iter": 4},
    "dev-fraction": {"dev_fraction": 0.2, "max_iter": 4},
}
TO_THE_OPTIMUM = {"optimum": TIGHT, "l1": TIGHT | {"l1": 0.3}}


@pytest.fixture(scope="module")
def jobs(sample_model):
    jobs = {name: SHORT | options for name, options in VARIANTS.items()}
    jobs["init"]["init"] = sample_model
    return jobs | TO_THE_OPTIMUM


@pytest.fixture(scope="module")
def alone(jobs):
    return {name: memm_mpi.train(**options) for name, options in jobs.items()}


@pytest.fixture(scope="module")
def on_three(jobs, tmp_path_factory):
    spread = {
        f"{name}-{partition}": options | {"partition": partition}
        for name, options in jobs.items()
        for partition in PARTITIONS
    }
    spread["scipy"] = TIGHT | {"optimizer": "scipy"}
    return train_each(3, tmp_path_factory.mktemp("variants"), spread)


def test_no_variant_repeats_another(alone):
    assert len({model.training["objective"] for model in alone.values()}) == len(alone)


@pytest.mark.parametrize("partition", PARTITIONS)
@pytest.mark.parametrize("name", VARIANTS)
def test_options_mean_the_same_on_three_ranks(alone, on_three, name, partition):
    assert_same_steps(on_three[f"{name}-{partition}"], alone[name])


@pytest.mark.parametrize("partition", PARTITIONS)
@pytest.mark.parametrize("name", ["dev", "dev-fraction"])
def test_held_out_scores_are_the_same_on_three_ranks(alone, on_three, name, partition):
    scores = on_three[f"{name}-{partition}"].training["history"]["dev_score"]
    assert len(scores) == 4
    assert scores == pytest.approx(alone[name].training["history"]["dev_score"], abs=0.003)


@pytest.mark.parametrize("partition", PARTITIONS)
def test_l1_is_as_sparse_on_three_ranks(alone, on_three, partition):
    model, expected = on_three[f"l1-{partition}"], alone["l1"]
    assert model.training["objective"] == pytest.approx(expected.training["objective"], rel=1e-3)
    assert (weights(model) != 0).sum() == pytest.approx((weights(expected) != 0).sum(), rel=0.05)


@pytest.mark.parametrize("name", ["optimum-root", "optimum-sharded", "scipy"])
def test_three_ranks_find_the_same_optimum(alone, on_three, name):
    assert_close(on_three[name], alone["optimum"])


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
