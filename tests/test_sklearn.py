"""`memm_mpi.sklearn.CRF`, against sklearn-crfsuite. Corpora have three tags, to compile once."""

import inspect
import pickle
import random
import re
import sys

import numpy as np
import pycrfsuite
import pytest
import sklearn_crfsuite
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn_crfsuite import metrics, scorers

import memm_mpi
from memm_mpi.sklearn import CRF
from tests.parallel.support import PROGRAMS
from tests.support import OWN_KERNELS, ROOT, cli, run

FOLLOWERS = {"O": "OOB", "B": "IIOOOOB", "I": "IO"}  # Two pairs never occur, and one is rare.
LOOSE = 0.06  # Of a weight: neither trainer goes to the very minimum.


def corpus(seed, sentences):
    draw = random.Random(seed)

    def item(tag):
        number = "OBI".index(tag)
        return {
            "bias": 1.0,
            "word": f"w{draw.randrange(8) + 3 * number}",
            "title": draw.random() < (0.7 if tag == "B" else 0.2),
            "signed": round(draw.gauss(number - 1.2, 1), 3),
            "zero": 0,
            "near": {"in": draw.choices("xyz", k=draw.randrange(3)), "far": draw.random()},
        }

    def tags():
        path = ["O"]
        for _ in range(draw.randrange(9)):
            path.append(draw.choice(FOLLOWERS[path[-1]]))
        return path

    y = [tags() for _ in range(sentences)]
    return [[*map(item, path)] for path in y], y


X, Y = corpus(1, 60)
X_NEW, Y_NEW = corpus(2, 20)
X_NEW[0][0]["word"] = "unseen"


@pytest.fixture(scope="module")
def crf():
    return CRF().fit(X, Y)


@pytest.fixture(scope="module")
def peer():
    return sklearn_crfsuite.CRF().fit(X, Y)


def flat(sentences):
    return [each for sentence in sentences for each in sentence]


def assert_peer_agrees(peer, sentence, path):
    """The path is the peer's best, or so nearly tied with it that either may win."""
    best = peer.predict_single(sentence)
    assert peer.tagger_.probability(path) > 0.95 * peer.tagger_.probability(best)


def assert_same_weights(found, expected, tolerance, same_keys=True):
    for name in "state_features_", "transition_features_":
        ours, theirs = getattr(found, name), getattr(expected, name)
        assert not same_keys or ours.keys() == theirs.keys()
        gaps = [abs(ours.get(key, 0) - theirs.get(key, 0)) for key in ours | theirs]
        assert max(gaps, default=0) <= tolerance


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"c2": 0.1, "algorithm": "lbfgs", "max_iterations": 0},
        {"all_possible_states": True},
        {"all_possible_transitions": True},
        {"min_freq": 7.5},
        {"min_freq": -1000},
        {"min_freq": 2, "all_possible_states": True, "all_possible_transitions": True},
        {"min_freq": -3, "all_possible_states": True, "all_possible_transitions": True},
        {"c1": 0.5},
        {"c1": 2, "c2": 0},
        {"c1": 0.1, "c2": 0.1, "all_possible_states": True, "all_possible_transitions": True},
    ],
    ids=str,
)
def test_it_learns_crfsuites_model(parameters):
    ours, theirs = (kind(**parameters).fit(X, Y) for kind in (CRF, sklearn_crfsuite.CRF))
    loss = theirs.training_log_.last_iteration["loss"]
    assert ours.model_.summary()["objective"] == pytest.approx(loss, rel=2e-4)
    # With c1, a weight on the brink of zero may fall either way.
    assert_same_weights(ours, theirs, LOOSE, same_keys="c1" not in parameters)
    assert len(ours.state_features_) == pytest.approx(len(theirs.state_features_), abs=1)
    for sentence, path in zip(X_NEW, ours.predict(X_NEW), strict=True):
        assert_peer_agrees(theirs, sentence, path)
    found, expected = (flat(each.predict_marginals(X_NEW)) for each in (ours, theirs))
    assert found == [pytest.approx(row, abs=0.01) for row in expected]


def test_the_constructor_has_the_same_order_and_defaults():
    ours, theirs = (
        [(each.name, each.default) for each in inspect.signature(kind).parameters.values()]
        for kind in (CRF, sklearn_crfsuite.CRF)
    )
    assert ours == [*theirs, ("n_jobs", None), ("comm", None)]


@pytest.mark.parametrize("sentences", [X_NEW, X_NEW[:1] * 2, [[], X_NEW[1]], [[]], []], ids=len)
def test_results_have_the_same_types_and_shapes(crf, peer, sentences):
    for method in "predict", "predict_marginals":
        found, expected = (getattr(each, method)(sentences) for each in (crf, peer))
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
        assert [*map(type, found)] == [*map(type, expected)]
    for sentence in sentences:
        assert type(crf.predict_single(sentence)) is type(peer.predict_single(sentence))
        found, expected = (each.predict_marginals_single(sentence) for each in (crf, peer))
        assert [*map(list, found)] == [*map(list, expected)]


def test_fitted_attributes_mean_the_same(crf, peer):
    crf.classes_.remove("O")  # As its tutorial does.
    assert crf.classes_ == peer.classes_ == ["O", "B", "I"]
    assert sorted(crf.attributes_) == sorted(peer.attributes_)
    assert crf.num_attributes_ == peer.num_attributes_
    assert crf.score(X_NEW, Y_NEW) == type(peer).score(crf, X_NEW, Y_NEW) < 1


def test_before_fit_attributes_are_none_and_predict_is_refused():
    names = "classes_ state_features_ transition_features_ attributes_ num_attributes_ size_"
    assert {getattr(CRF(), name) for name in names.split()} == {None}
    with pytest.raises(NotFittedError):
        CRF().predict(X)


CONTAINERS = {
    "generators": lambda sentences: (iter(each) for each in sentences),
    "tuples": lambda sentences: tuple(map(tuple, sentences)),
    "arrays": lambda sentences: np.array([*map(np.array, sentences)], object),
    "with empty sentences": lambda sentences: [[], *sentences, []],
}


@pytest.mark.parametrize("pack", CONTAINERS.values(), ids=CONTAINERS)
def test_any_container_gives_the_same_model(crf, pack):
    found = CRF().fit(pack(X), pack(Y))
    assert_same_weights(found, crf, 0)
    assert {*map(type, found.classes_)} == {str}
    assert found.score(pack(X_NEW), pack(Y_NEW)) == crf.score(X_NEW, Y_NEW)


def test_item_sequences_and_strings_of_tags_are_read():
    sequences = [*map(pycrfsuite.ItemSequence, X)]
    found = CRF().fit(sequences, [*map("".join, Y)])
    plain = [each.items() for each in sequences]
    assert_same_weights(found, CRF().fit(plain, Y), 0)
    assert flat(found.predict(sequences)) == flat(found.predict(plain))


def test_dev_data_is_scored_aloud_and_changes_nothing(crf, capsys):
    wrong = [["new"] * len(tags) for tags in Y_NEW]
    assert_same_weights(CRF().fit(X, Y, X_NEW, wrong), crf, 0)
    assert_same_weights(CRF().fit(X, Y, [], []), crf, 0)
    assert capsys.readouterr().out == ""
    CRF(max_iterations=3.0, verbose=True).fit(X, Y, X_dev=X_NEW, y_dev=Y_NEW)
    *iterations, last = capsys.readouterr().out.splitlines()
    assert ["dev score 0." in line for line in iterations] == [True] * 3
    assert last == "Stopped: reached max_iterations=3."


def test_a_second_fit_replaces_the_first(crf):
    again = CRF(c2=50).fit(X_NEW, Y_NEW)
    assert again.score(X, Y) != crf.score(X, Y) and again.state_features_
    assert_same_weights(again.set_params(c2=None).fit(X, Y), crf, 0)
    assert again.score(X, Y) == crf.score(X, Y)


@pytest.mark.parametrize("n_jobs", [1, 3, -1, -1000])
def test_n_jobs_sets_the_threads(crf, n_jobs):
    every_core = crf.model_.summary()["threads"]
    found = CRF(n_jobs=n_jobs, max_iterations=1).fit(X, Y).model_.summary()["threads"]
    assert found == {-1: every_core, -1000: 1}.get(n_jobs, n_jobs)


@pytest.mark.parametrize("parameters", [{"c1": 1e6}, {"min_freq": 1e6}], ids=str)
def test_a_model_may_have_no_weights(parameters):
    empty = pickle.loads(pickle.dumps(CRF(**parameters).fit(X, Y)))
    assert empty.state_features_ == empty.transition_features_ == {}
    assert empty.predict_marginals_single(X[0])[0] == pytest.approx(dict.fromkeys("OBI", 1 / 3))


def test_items_with_no_attributes_still_train_the_transitions():
    bare = [[{}] * len(tags) for tags in Y]
    assert_same_weights(CRF().fit(bare, Y), sklearn_crfsuite.CRF().fit(bare, Y), LOOSE)


@pytest.mark.parametrize("tag", [pytest.param("O", marks=OWN_KERNELS)])
def test_one_class(tag):
    found = CRF().fit(X, [[tag] * len(tags) for tags in Y])
    assert found.classes_ == [tag] and set(flat(found.predict(X_NEW))) == {tag}
    assert found.predict_marginals_single([{}]) == [{tag: 1.0}]


HONOURED = "c1 c2 max_iterations min_freq all_possible_states all_possible_transitions verbose"
BAD_PARAMETERS = [
    *((name, 1) for name in sklearn_crfsuite.CRF().get_params() if name not in HONOURED.split()),
    *[("algorithm", "l2sgd"), ("averaging", False), ("c1", -1), ("c2", float("nan")), ("c2", "1")],
    *[("min_freq", np.inf), ("max_iterations", -1), ("max_iterations", 1.5), ("n_jobs", 0)],
    *[("all_possible_states", "no"), ("n_jobs", 2.0), ("comm", "world")],
]


@pytest.mark.parametrize("name, value", BAD_PARAMETERS)
def test_a_parameter_that_cannot_be_honoured_is_refused_by_name(name, value):
    for estimator in CRF(**{name: value}), clone(CRF().set_params(**{name: value})):
        with pytest.raises(ValueError, match=rf"^{name}\b"):
            estimator.fit(X, Y)


def test_refusals_reach_a_grid_and_a_model_that_is_never_fitted():
    with pytest.raises(ValueError, match="epsilon=1 is not supported"):
        GridSearchCV(CRF(), {"epsilon": [1]}, cv=2).fit(X, Y)
    with pytest.raises(ValueError, match=r"model_filename.*CRF\.load"):
        CRF(model_filename="model.crfsuite").predict(X)


NAN = [[{}], [{}, {"size": float("nan")}]]
BAD_DATA = {
    "^X and y, sentence 2, token 2: .*'size' is nan": (NAN, [["O"], ["O", "O"]]),
    "^X_dev and y_dev, sentence 2, token 2: .*nan": (X, Y, NAN, [["O"], ["O", "O"]]),
    "both X_dev and y_dev": (X, Y, X),
    "X_dev and y_dev, or neither": (X, Y, None, Y),
    "sentence 60: y ends": (X, Y[:-1]),
    "sentence 60: X ends": (X[:-1], Y),
    "sentence 1: it has 1 items and 2 tags": ([[{}]], [["O", "O"]]),
    "sentence 1, token 1: a tag must be a string": ([[{}]], [[0]]),
    "sentence 1: its tags must be a list": ([[{}]], [0]),
    "sentence 1: a sentence must be a list.*not dict": ([{"word": "a"}], ["O"]),
    "sentence 1, token 1: expected a dict": ([["word"]], [["O"]]),
    "token 1: 'v' may list only strings, not 0.5. Give a vector as": ([[{"v": [0.5]}]], [["O"]]),
    r"'v' must be .*array.*\. Give a vector as": ([[{"v": np.ones(2, np.float32)}]], [["O"]]),
    "^X must be a list": ("corpus.txt", Y),
    "^y must be a list": (X, None),
    "X has no tokens": ([[]], [[]]),
    r"^y has 300 tags and the limit is 256\.$": ([[{}] * 300], [[*map(str, range(300))]]),
}


@pytest.mark.parametrize("message", BAD_DATA)
def test_bad_data_is_a_value_error_that_says_where(message):
    with pytest.raises(ValueError, match=message):
        CRF().fit(*BAD_DATA[message])


def test_bad_data_is_refused_after_fit_too(crf):
    for method in crf.predict, crf.predict_marginals:
        with pytest.raises(ValueError, match=r"^sentence 2, token 2: .*not finite"):
            method(NAN)
        with pytest.raises(ValueError, match=r"^sentence 1: a sentence must be a list"):
            method(X[0])
    with pytest.raises(ValueError, match="sentence 2: it has 1 items and 2 tags"):
        crf.score([[{}], [{}]], [["O"], ["O", "O"]])


def test_names_parameters_and_class_order_survive_a_file_and_a_pickle(tmp_path):
    names = ["a\nb", "a\\nb", "\\", "\\\n", "", " ", "\r", "\0", "\u2028", "湖", b"\xff", "\ud800"]
    odd, y = [[[name] for name in names]], [["<start>", "I\\n", "?"] * 4]
    fitted = CRF(c1=0.01, c2=0.02, all_possible_transitions=True, max_iterations=50).fit(odd, y)
    assert fitted.num_attributes_ == len(names)
    fitted.save(tmp_path / "crf.h5")
    for restored in CRF.load(tmp_path / "crf.h5"), pickle.loads(pickle.dumps(fitted)):
        assert_same_weights(restored, fitted, 0)
        assert restored.classes_ == y[0][:3]
        assert [restored.predict_single([item])[0] for item in odd[0]] == y[0]
        assert_same_weights(clone(restored).fit(odd, y), fitted, 0)


def test_a_pickle_is_little_more_than_the_file_which_inspect_shows(crf, tmp_path):
    crf.save(path := tmp_path / "crf.h5")
    assert crf.size_ == path.stat().st_size
    crf.predict(X)
    assert crf.state_features_ and len(pickle.dumps(crf)) < crf.size_ + 1000
    assert "attributes" in cli("inspect", path).stdout
    assert memm_mpi.Tagger.load(path).tag_batch(X_NEW) == [*crf.predict(X_NEW)]


def test_load_takes_any_model_of_attributes_and_no_other(sample_model, tmp_path):
    rows = [[*zip(items, tags, strict=True)] for items, tags in zip(X, Y, strict=True)]
    memm_mpi.train(rows, task="attributes").save(tmp_path / "rows.h5")
    assert CRF.load(tmp_path / "rows.h5").classes_ == ["B", "I", "O"]
    with pytest.raises(ValueError, match="no model of feature dicts"):
        CRF.load(sample_model)


def test_a_model_from_train_is_refitted_with_its_negative_attributes(tmp_path):
    items, tags = [{"below": -1}, {"a": 1}, {"b": 1}], ["B", "I", "O"]
    memm_mpi.train([[*zip(items, tags, strict=True)]], task="attributes").save(tmp_path / "m.h5")
    refitted = CRF.load(tmp_path / "m.h5").fit([items], [tags])
    assert refitted.state_features_["below", "B"] < 0


@pytest.mark.parametrize("n_jobs", [None, pytest.param(2, marks=pytest.mark.slow)])
def test_searches_score_as_they_do_with_sklearn_crfsuite(n_jobs):
    f1 = make_scorer(metrics.flat_f1_score, average="weighted", labels=["B", "I"])
    grid, options = {"c2": [0.5, 100]}, {"cv": 2, "n_jobs": n_jobs, "error_score": "raise"}

    def scores(estimator):
        searches = [
            GridSearchCV(estimator, grid, **options),
            RandomizedSearchCV(estimator, grid, n_iter=2, scoring=f1, random_state=0, **options),
        ]
        found = flat(search.fit(X, Y).cv_results_["mean_test_score"] for search in searches)
        found.append(searches[0].score(X_NEW, Y_NEW))
        return [*found, *cross_val_score(estimator, X, Y, scoring=scorers.flat_accuracy, **options)]

    assert scores(CRF()) == pytest.approx(scores(sklearn_crfsuite.CRF()), abs=0.01)


def test_it_ends_a_pipeline(crf):
    numbered = FunctionTransformer(lambda numbers: [X[number] for number in numbers])
    pipeline = clone(make_pipeline(numbered, CRF(c2=9)).set_params(crf__c2=1))
    pipeline.fit(range(len(X)), Y, crf__X_dev=X_NEW, crf__y_dev=Y_NEW)
    assert pipeline.score(range(9), Y[:9]) == crf.score(X[:9], Y[:9])
    assert pipeline.classes_ == crf.classes_ and "CRF" in pipeline._repr_html_()


def test_every_public_name_is_described():
    page = (ROOT / "docs" / "sklearn.md").read_text("utf-8")
    names = [name for name in vars(CRF) if not name.startswith(("_", "set_"))]
    assert names and [name for name in names if not re.search(rf"[`.]{name}[`(]", page)] == []


def test_only_this_module_needs_scikit_learn():
    script = (
        "import sys; sys.modules['sklearn'] = None\n"
        "from memm_mpi import *; print('imported')\n"
        "import memm_mpi.sklearn"
    )
    result = run(sys.executable, "-c", script, status=1)
    assert result.stdout == "imported\n" and "memm-mpi[sklearn]" in result.stderr.splitlines()[-1]


@pytest.mark.mpi
@pytest.mark.slow
def test_every_rank_gets_the_model_or_the_error(crf, tmp_path):
    (tmp_path / "data.pickle").write_bytes(pickle.dumps((X, Y)))
    run(sys.executable, PROGRAMS / "fit_crf.py", tmp_path, ranks=3)
    results = [pickle.loads((tmp_path / f"{rank}.pickle").read_bytes()) for rank in range(3)]
    causes = "sentence 1, token 1", "X must be a list", "the same parameters", "delta=0.1"
    for found, refusals in results:
        assert all(cause in refusal for cause, refusal in zip(causes, refusals, strict=True))
        assert found.comm is None and found.model_.summary()["ranks"] == 3
        assert found.classes_ == crf.classes_
        assert_same_weights(found, results[0][0], 0)
        assert_same_weights(found, crf, LOOSE)
