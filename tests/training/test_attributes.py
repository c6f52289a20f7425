"""Ready-made attributes with real amounts, against the formula and against SciPy."""

import random
from itertools import pairwise, product

import numpy as np
import pytest
from scipy.optimize import minimize

from memm_mpi import InputError, Tagger, train
from memm_mpi.corpus import shard
from tests.support import OWN_KERNELS
from tests.training.reference import make_problem, weight_names

TAGS = ["P", "Q", "R", "S"]


def make_corpus(sentences, longest, scales=(1, 1), seed=0):
    """The tag shows in the word and in two reals. Some tokens have no attribute at all."""
    chance = random.Random(seed)

    def row():
        tag = chance.randrange(len(TAGS))
        item = {
            f"w{chance.choice([tag, chance.randrange(9)])}": 1.0,
            "flag": float(chance.random() < 0.3),
            "small": scales[0] * chance.gauss(tag % 2, 1),
            "large": scales[1] * chance.gauss(tag // 2, 1),
        }
        return item if chance.random() < 0.95 else {}, TAGS[tag]

    return [[row() for _ in range(chance.randint(1, longest))] for _ in range(sentences)]


def names_of(problem):
    """(attribute, tag), or for a transition (previous, tag) in a tuple of its own."""
    return [
        ((value,), tag) if kind == "previous" else (value[0], tag)
        for kind, value, tag in weight_names(problem)
    ]


def every_path_objective(weights, corpus, l2):
    def score(rows, path):
        states = sum(
            amount * weights.get((name, tag), 0)
            for (item, _), tag in zip(rows, path, strict=True)
            for name, amount in item.items()
        )
        return states + sum(weights[(before,), tag] for before, tag in pairwise(path))

    value = l2 / 2 * sum(weight**2 for weight in weights.values())
    for rows in corpus:
        paths = product(TAGS, repeat=len(rows))
        value += np.logaddexp.reduce([score(rows, path) for path in paths])
        value -= score(rows, [tag for _, tag in rows])
    return value


@pytest.mark.parametrize("pairs", ["observed", pytest.param("all", marks=OWN_KERNELS)])
def test_real_amounts_pass_finite_differences(pairs):
    corpus = make_corpus(12, 3, scales=(0.01, 5))
    options = {"model_type": "crf", "pairs": pairs, "all_transitions": True, "threads": 2}
    problem = make_problem(corpus, task="attributes", l2=0.7, **options)
    names, generator = names_of(problem), np.random.default_rng(0)
    is_free = np.array([name != (None,) for name, _ in names])
    problem.x[:] = generator.normal(0, 0.3, len(names)) * is_free
    x = problem.x.astype(np.float64)

    def truth(point):
        return every_path_objective(dict(zip(names, point, strict=True)), corpus, 0.7)

    assert problem.evaluate() == pytest.approx(truth(x), rel=1e-6)
    slopes = [(truth(x + step) - truth(x - step)) / 2e-5 for step in 1e-5 * np.eye(len(x))]
    np.testing.assert_allclose(problem.gradient, slopes, atol=1e-4)


def least_objective(corpus, l2, units):
    """By SciPy in float64, with all pairs, and each attribute first divided by its unit."""
    names = sorted({name for rows in corpus for item, _ in rows for name in item})
    unit, tags = np.array([units.get(name, 1.0) for name in names])[:, None], len(TAGS)
    by_length = [[rows for rows in corpus if len(rows) == n] for n in {*map(len, corpus)}]
    groups = []
    for group in by_length:
        amounts = [[[item.get(name, 0) for name in names] for item, _ in rows] for rows in group]
        paths = np.array([*product(range(tags), repeat=len(group[0]))])
        gold = np.array([[TAGS.index(tag) for _, tag in rows] for rows in group])
        groups.append(
            (np.array(amounts), paths, np.ravel_multi_index(gold.T, [tags] * len(gold.T)))
        )

    def objective(point):
        states, steps = (
            point[tags**2 :].reshape(-1, tags) / unit,
            point[: tags**2].reshape(tags, -1),
        )
        value = l2 / 2 * ((states**2).sum() + (steps**2).sum())
        for amounts, paths, gold in groups:
            scores = (amounts @ states)[:, np.arange(paths.shape[1]), paths].sum(axis=2)
            scores += steps[paths[:, :-1], paths[:, 1:]].sum(axis=1)
            value += (np.logaddexp.reduce(scores, 1) - scores[np.arange(len(gold)), gold]).sum()
        return value

    return minimize(objective, np.zeros(tags * (tags + len(names))), method="BFGS", tol=1e-3).fun


@pytest.mark.parametrize(
    "small, large, l2", [(1e-3, 1e3, 2.0), (1e-3, 1e3, 1e-6), (1e-9, 1e11, 2.0)]
)
def test_amounts_of_very_different_scales_converge(small, large, l2):
    corpus = make_corpus(400, 2, scales=(small, large))
    model = train(corpus, task="attributes", l2=l2, pairs="all", min_freq=-1e30, max_iter=60)
    least = least_objective(corpus, l2, {"large": large, "small": max(small, (l2 / 100) ** 0.5)})
    assert model.summary()["objective"] == pytest.approx(least, rel=1e-4)


def test_an_outlier_does_not_freeze_its_attribute():
    """Either amount is enough to make its token's tag certain, so the two minima are alike."""

    def minimum(outlier):
        corpus = [*make_corpus(400, 2), [({"large": -outlier}, "P")]]
        return train(corpus, task="attributes").summary()["objective"]

    assert minimum(1e6) == pytest.approx(minimum(1e3), rel=2e-3)


@pytest.mark.parametrize("min_freq", [np.inf, -np.inf, np.nan])
def test_min_freq_must_be_finite_for_a_store_to_hold_it(min_freq):
    with pytest.raises(InputError, match="--min-freq must be a number from"):
        train(make_corpus(5, 2), task="attributes", min_freq=min_freq)


def test_pieces_and_scratch_files_change_nothing(monkeypatch, tmp_path):
    corpus = make_corpus(300, 6)
    options = {"task": "attributes", "max_iter": 8, "min_count": 2, "dev_fraction": 0.2}
    whole = train(corpus, **options)
    monkeypatch.setattr(shard, "PIECE", 100)
    in_pieces = train(corpus, scratch=tmp_path, **options)
    for name in "objective", "dev_score":
        expected = whole.summary()["history"][name]
        assert in_pieces.summary()["history"][name] == pytest.approx(expected, rel=1e-5)


def test_a_batch_gets_the_tags_that_its_sentences_get_alone():
    corpus = make_corpus(700, 8)
    tagger = Tagger(train(corpus, task="attributes", max_iter=10))
    sentences = [[], *([item for item, _ in rows] for rows in corpus), [{"unseen": 2.0}], []]
    assert tagger.tag_batch(sentences) == [tagger.nbest(items, 1)[0][0] for items in sentences]


@pytest.mark.parametrize("amounts, min_freq", [([0.7], 0.7), ([0.7] * 10, 7), ([-0.1], -0.1)])
def test_amounts_that_sum_to_exactly_min_freq_are_kept(amounts, min_freq):
    corpus = [[({"a": amount}, "P"), *(({}, tag) for tag in TAGS)] for amount in amounts]

    def weights(min_freq):
        return len(train(corpus, task="attributes", min_freq=min_freq).tables[0].weights)

    assert (weights(min_freq), weights(min_freq + 1e-5)) == (1, 0)


@pytest.mark.parametrize("options", [{}, {"min_freq": 2}, {"all_transitions": True}], ids=str)
def test_fine_tuning_moves_the_transitions_that_have_weights_or_occur(options, tmp_path):
    def corpus(*paths):
        return [[({tag: 1.0}, tag) for tag in path] for path in paths]

    old = train(corpus("PQ", "PQ", "RS"), task="attributes", **options)
    old.save(tmp_path / "old.h5")
    tuned = train(corpus("PR"), init=tmp_path / "old.h5")
    expected = old.transitions.scores != 0
    expected[TAGS.index("P"), TAGS.index("R")] = True
    np.testing.assert_array_equal(tuned.transitions.scores != old.transitions.scores, expected)
