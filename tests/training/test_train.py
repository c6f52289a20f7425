import unicodedata

import numpy as np
import pytest
from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from memm_mpi import InputError, Model, Segmenter, train
from memm_mpi.inspection.features import all_weights
from tests.support import CHUNKS, HELD_OUT, SAMPLE, cli, sentences_of
from tests.training.reference import f1

CLASSIC = [(-2,), (-1,), (0,), (1,), (2,), (-2, -1), (-1, 0), (0, 1), (1, 2)]


def weights_of(model):
    return {weight[:3]: weight[3] for weight in all_weights(model) if weight[0] != "transition"}


@pytest.mark.parametrize("optimizer", ["lbfgs", "scipy"])
def test_classic_is_scikit_learns_multinomial_regression(optimizer):
    sentences, features, tags = sentences_of(SAMPLE)[:60], [], []
    for words in sentences:
        folded = [
            unicodedata.normalize("NFKC", c) if "！" <= c <= "～" else c for c in "".join(words)
        ]
        padded = ["<pad>"] * 2 + folded + ["<pad>"] * 2
        tags += "".join("S" if len(word) == 1 else f"B{'M' * (len(word) - 2)}E" for word in words)
        features += [
            {
                f"char[{','.join(map(str, offsets))}]": "".join(padded[i + 2 + k] for k in offsets)
                for offsets in CLASSIC
            }
            for i in range(len(folded))
        ]
    vectoriser = DictVectorizer(separator=" ")
    peer = LogisticRegression(C=1 / 0.5, fit_intercept=False, tol=1e-9, max_iter=1000)
    peer.fit(vectoriser.fit_transform(features), tags)
    theirs = {
        (*name.split(" "), tag): weight
        for tag, row in zip(peer.classes_, peer.coef_, strict=True)
        for name, weight in zip(vectoriser.feature_names_, row, strict=True)
    }
    ours = weights_of(train(sentences, templates="classic", l2=0.5, tol=0, optimizer=optimizer))
    assert ours.keys() == theirs.keys()
    assert max(abs(ours[key] - theirs[key]) for key in ours) < 5e-3


def test_transitions_are_counted_with_a_start_row():
    model = train([["山", "湖水"], ["图书馆", "好"], ["山", "好"]], templates="classic")
    start, after_s = (model.summary()["transitions"][tag] for tag in ("<start>", "S"))
    assert (start["M"], start["E"]) == (None, None)
    assert np.exp([start["B"], start["S"], after_s["B"]]) == pytest.approx(
        [0.4, 0.6, 0.5], abs=1e-4
    )


@pytest.mark.parametrize("templates", ["classic", "default"])
@pytest.mark.parametrize("words", [["山", "水"], ["湖水"]])
def test_a_corpus_that_lacks_tags_still_gives_legal_cuts(words, templates):
    segmenter = Segmenter(train([words], templates=templates))
    assert segmenter.cut("".join(words)) == words
    assert "".join(segmenter.cut("湖水山abc")) == "湖水山abc"


def test_paths_and_sentences_give_the_same_model():
    by_path, in_memory = train(SAMPLE, max_iter=5), train(iter(sentences_of(SAMPLE)), max_iter=5)
    assert weights_of(by_path) == weights_of(in_memory)


def test_default_beats_classic_on_the_sample(sample_model):
    held_out = sentences_of(HELD_OUT)
    assert f1(Model.load(sample_model), held_out) > f1(train(SAMPLE, templates="classic"), held_out)


def test_dev_keeps_weights_near_the_best_and_stops_when_it_stalls():
    seen = []
    model = train(SAMPLE, dev=HELD_OUT, tol=0, progress=seen.append)
    assert "stalled" in model.summary()["stopped"]
    assert [each.iteration for each in seen] == list(range(1, model.summary()["iterations"] + 1))
    best, kept = max(each.dev_score for each in seen), seen[model.summary()["kept_iteration"] - 1]
    assert f1(model, sentences_of(HELD_OUT)) == pytest.approx(kept.dev_score)
    assert kept.dev_score >= best - (best * (1 - best) / 1198) ** 0.5  # The held-out words.


def test_dev_fraction_keeps_held_out_words_out_of_the_model():
    sentences = [[chr(0x4E00 + n) * 2, "了"] for n in range(100)]
    summary = train(sentences, dev_fraction=0.2, max_iter=2).summary()
    assert (summary["corpus"]["sentences"], summary["known_words"]) == (80, 81)


def test_min_count_drops_rare_values():
    model = train([["山", "水"], ["山", "湖"]], templates="classic", min_count=2)
    assert {value for name, value, _ in weights_of(model) if name == "char[0]"} == {"山"}


@pytest.mark.parametrize(("corpus", "task"), [(SAMPLE, "segment"), (CHUNKS, "tag")])
def test_l1_leaves_zero_rows_out_of_the_file(tmp_path, corpus, task):
    train(corpus, task=task, l1=1).save(tmp_path / "small.h5")
    small, full = Model.load(tmp_path / "small.h5"), train(corpus, task=task)
    assert 0 < small.summary()["weights"] < full.summary()["weights"] / 3


def test_an_outside_lexicon_helps_and_travels_in_the_model(tmp_path, sample_model):
    held_out, path = sentences_of(HELD_OUT), tmp_path / "words.txt"
    words = {word for words in sentences_of(SAMPLE) + held_out for word in words}
    path.write_text("\n".join(sorted(words)), encoding="utf-8")
    train(SAMPLE, lexicon=path).save(tmp_path / "model.h5")
    path.unlink()
    with_list, without = Model.load(tmp_path / "model.h5"), Model.load(sample_model)
    assert f1(with_list, held_out) > f1(without, held_out) + 0.03


def test_fine_tuning_pulls_toward_the_old_weights_and_adds_new_ones(sample_model):
    old, held_out = Model.load(sample_model), sentences_of(HELD_OUT)
    before, held_back = weights_of(old), weights_of(train(HELD_OUT, init=sample_model, l2=1e6))
    assert max(abs(held_back[key] - weight) for key, weight in before.items()) < 0.01
    tuned = train(HELD_OUT, init=sample_model)
    assert len(weights_of(tuned)) > len(before)
    assert tuned.summary()["known_words"] > old.summary()["known_words"]
    assert f1(tuned, held_out) > 0.99 > f1(old, held_out)


def test_a_store_for_fine_tuning_needs_its_model_again(sample_model, tmp_path):
    cli("featurize", HELD_OUT, "--init", sample_model, "-o", store := tmp_path / "features.h5")
    with pytest.raises(InputError, match="was made with --init"):
        train(store)
    from_store, from_text = (
        weights_of(train(each, init=sample_model)) for each in (store, HELD_OUT)
    )
    assert from_store.keys() == from_text.keys()
    assert max(abs(from_store[key] - weight) for key, weight in from_text.items()) < 0.01


def test_a_held_out_score_that_cannot_rise_has_stalled(write):
    summary = train(SAMPLE, dev=write("好\n"), tol=0).summary()
    assert (summary["iterations"], summary["kept_iteration"]) == (21, 21)


def test_fine_tuning_a_sparse_tagger_keeps_its_weights(tmp_path):
    train(CHUNKS, task="tag").save(tmp_path / "old.h5")
    before = weights_of(Model.load(tmp_path / "old.h5"))
    after = weights_of(
        train([[("the", "DT", "O"), ("yak", "NN", "B-NP")]], init=tmp_path / "old.h5", l2=1e6)
    )
    assert max(abs(after[key] - weight) for key, weight in before.items()) < 0.01
    assert ("c0[0]", "yak", "B-NP") in after


@pytest.mark.parametrize(
    ("corpus", "options", "cause"),
    [
        ([], {}, "no sentences"),
        (SAMPLE, {"l2": -1}, "--l2"),
        (SAMPLE, {"tol": float("nan")}, "--tol"),
        (SAMPLE, {"max_iter": 1.5}, "--max-iter"),
        (SAMPLE, {"model_type": "hmm"}, "--model-type"),
        (SAMPLE, {"resume": True}, "--checkpoint"),
        (SAMPLE, {"min_count": 10**9}, "--min-count"),
        ([["山"]], {"dev_fraction": 0.1}, "--dev-fraction"),
        ([[("a", str(n))] for n in range(257)], {"task": "tag"}, "257 tags"),
    ],
)
def test_refusals_name_their_cause(corpus, options, cause):
    with pytest.raises(InputError, match=cause):
        train(corpus, **options)
