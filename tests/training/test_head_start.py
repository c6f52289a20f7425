import numpy as np
import pytest

from memm_mpi import Model, train
from tests.support import cli
from tests.training.reference import make_problem

TEMPLATES = "char[-1]\nchar[0] penalty=0.25\nchar[0,1]\n"


@pytest.fixture
def corpus(write):
    """Just long enough to be cut into batches."""
    chance = np.random.default_rng(0)
    letters = [chr(0x4E00 + n) for n in range(300)]
    words = ["".join(chance.choice(letters, 1 + n % 3)) for n in range(2000)]
    return write("".join(" ".join(line) + "\n" for line in chance.choice(words, (3000, 25))))


@pytest.fixture
def templates(tmp_path):
    (tmp_path / "templates").write_text(TEMPLATES)
    return tmp_path / "templates"


@pytest.mark.parametrize(
    "model_type, pairs", [("factored", "all"), ("crf", "all"), ("crf", "observed")]
)
def test_a_head_start_beats_three_iterations_without(corpus, templates, model_type, pairs):
    options = {"templates": templates, "model_type": model_type, "pairs": pairs, "tol": 0}
    warm = train(corpus, max_iter=1, **options).summary()["objective"]
    cold = train(corpus, max_iter=3, l1=1e-6, **options).summary()["objective"]
    assert warm < cold


@pytest.mark.mpi
def test_a_head_start_does_not_depend_on_the_layout(corpus, templates, tmp_path):
    alone = train(corpus, templates=templates, max_iter=1, threads=2).summary()["objective"]
    flags = "--templates", templates, "--max-iter", 1, "--partition", "sharded"
    cli("train", corpus, "-o", tmp_path / "model.h5", *flags, ranks=3)
    assert Model.load(tmp_path / "model.h5").summary()["objective"] == pytest.approx(alone, 1e-4)


def test_resuming_takes_no_second_head_start(corpus, templates, tmp_path):
    options = {"templates": templates, "checkpoint": tmp_path / "checkpoint.h5"}
    whole = train(corpus, max_iter=4, **options).summary()["objective"]
    train(corpus, max_iter=2, **options)
    templates.write_text(f"tol = 0.0001\n{TEMPLATES}")  # Which is no part of the objective.
    assert train(corpus, max_iter=4, resume=True, **options).summary()["objective"] == whole


def test_features_of_every_frequency_keep_their_digits(tmp_path):
    (tmp_path / "templates").write_text("char[0]\n")
    counts = 2 ** np.arange(9, 21)
    codes = np.random.default_rng(0).permutation(np.repeat(0x4E00 + np.arange(12), counts))
    sentences = [list(map(chr, line)) for line in codes.reshape(-1, 512).tolist()]
    problem = make_problem(sentences, templates=tmp_path / "templates", l2=0, threads=1)
    problem.x[:] = np.tile([0.1, 0.2, 0.3, 0.4], 12)
    problem.evaluate()
    p = np.exp(problem.x[:4].astype(np.float64))
    truth = np.outer(counts[::-1], p / p.sum() - [0, 0, 0, 1])
    np.testing.assert_allclose(problem.gradient.reshape(-1, 4), truth, rtol=3e-5)
