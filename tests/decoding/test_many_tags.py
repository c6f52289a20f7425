"""The pruned Viterbi and the compiled tagger, against the plain lattice."""

import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from memm_mpi import train
from memm_mpi.arrays import F32, U16, F32x2
from memm_mpi.decoding import column_scorer
from memm_mpi.decoding.tag_engine import USUAL_LENGTH
from memm_mpi.decoding.word_tagger import WordTagger
from memm_mpi.features import spelled
from memm_mpi.features.padding import PAD
from memm_mpi.features.rows import to_full
from memm_mpi.kernels import Fixed, kernel
from memm_mpi.lattice.chain import Chain, make_chain
from memm_mpi.lattice.pruning import possible_gains, pruned_viterbi
from memm_mpi.lattice.sentence import Lattice

MANY, TAGS = 44, 12  # Models have as many tags as the sample of chunks, and share its kernels.


@kernel
def pruned(
    scores: F32x2, chain: Chain, gains: F32x2, room: U16, row: F32, path: U16, tags: Fixed
) -> None:
    pruned_viterbi(scores, chain, gains, room, row, path, tags)


@pytest.mark.parametrize("legal_share", [1.0, 0.3])
@pytest.mark.parametrize("unit", [1.0, 0.1, 1e6])
def test_pruning_changes_no_path(legal_share, unit):
    """Scores are a few multiples of `unit`, so paths tie, or with 0.1 differ only by rounding."""
    for seed in range(100):
        rng = np.random.default_rng(seed)
        size, spread = rng.integers(1, 60), rng.integers(1, 12)
        scores = (unit * rng.integers(-spread, spread, (size, MANY))).astype(np.float32)
        scores[:, 1:][rng.random((size, MANY - 1)) < 0.2] = -np.inf
        legal = rng.random((MANY + 1, MANY + 1)) < legal_share
        legal[0, 0] = legal[0, -1] = legal[-1, 0] = True
        arcs = (unit * rng.integers(-2, 3, (MANY + 1, MANY))).astype(np.float32)
        chain = make_chain("crf", arcs, legal)
        path, room = np.empty(size, np.uint16), np.empty(size * MANY + 1, np.uint16)
        pruned(
            scores.copy(),
            chain,
            possible_gains(chain),
            room,
            np.empty(MANY, np.float32),
            path,
            MANY,
        )
        assert path.tolist() == Lattice(scores, chain, 1.0).best_paths()[0].tolist()


def random_words(rng, size):
    return ["".join(rng.choices("abC1的\0😀", k=rng.randint(1, 4))) for _ in range(size)]


@pytest.fixture(scope="module", params=["crf", "memm"])
def model(request):
    rng = random.Random(0)
    corpus = [
        [(word, f"t{rng.randrange(TAGS)}") for word in random_words(rng, 8)] for _ in range(60)
    ]
    return train(corpus, task="tag", model_type=request.param, pairs="observed", max_iter=8)


def test_scores_are_the_sums_of_the_stored_weights(model):
    words, schema = random_words(random.Random(1), 30), model.schema
    tagger, names = WordTagger(model), schema.templates.columns
    columns, expected = tagger._scorer.columns(words), np.zeros((len(words), TAGS))
    assert (columns[:, : schema.plan.radius] == PAD).all()
    for table, stored in zip(schema.templates.tables, model.tables, strict=True):
        full = to_full(stored.rows(), stored.weights, len(table.templates) * TAGS)
        rows = dict(zip(map(tuple, stored.values.tolist()), full, strict=True))
        for cell, template in enumerate(table.templates):
            for i in range(len(words)):
                at = i + schema.plan.radius
                value = tuple(columns[names.index(name), at + k] for name, k in template.atoms)
                if value in rows:
                    expected[i] += rows[value][cell * TAGS : (cell + 1) * TAGS]
    found = tagger._scorer.scores(words)
    assert found == pytest.approx(expected, abs=1e-5)


def test_tags_are_the_best_path_of_the_lattice(model, monkeypatch):
    monkeypatch.setattr(spelled, "_MOST_TOKENS", 50)  # So that tokens are forgotten meanwhile.
    rng, tagger = random.Random(2), WordTagger(model)
    sizes = [*rng.choices(range(30), k=50), USUAL_LENGTH, 3, USUAL_LENGTH + 1]
    sentences = [random_words(rng, size) for size in sizes] + [["", "x" * 100, "\ud800"]]
    expected = [tagger.nbest(words, 1)[0][0] for words in sentences]
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(tagger.tag, sentences)) == expected
    monkeypatch.setattr(column_scorer, "is_spelling", lambda name: False)
    assert WordTagger(model).tag_batch(sentences) == expected


def test_fixed_tags_give_the_best_path_through_them(model):
    rng, tagger, moved = random.Random(3), WordTagger(model), 0
    for _ in range(40):
        words = random_words(rng, 9)
        fixed = {position: rng.randrange(TAGS) for position in rng.sample(range(9), 3)}
        lattice = tagger._lattice(words)
        for position, tag in fixed.items():
            lattice.scores[position, np.arange(TAGS) != tag] = -np.inf
        tags, free = tagger.tag(words, fixed), tagger.tag(words)
        assert tags == [model.schema.tags[tag] for tag in lattice.best_paths()[0]]
        moved += sum(tags[at] != free[at] for at in range(9) if at not in fixed)
    assert moved
    for fixed in {1: 0}, {-1: 0}, {0: TAGS}:
        with pytest.raises(IndexError):
            tagger.tag(["a"], fixed)
