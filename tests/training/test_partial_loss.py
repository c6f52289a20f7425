"""The loss of partial labels, against every path written out."""

from itertools import product

import numpy as np
import pytest

from memm_mpi.corpus.labels import UNKNOWN
from memm_mpi.dataset import Origin
from memm_mpi.features.cells import NULL_CELLS, Layout
from memm_mpi.features.examples import ExamplePiece
from memm_mpi.features.padding import NO_TAG, token_mask
from memm_mpi.features.rows import new_rows
from memm_mpi.threads import Threads
from memm_mpi.training.objective.likelihood import Likelihood
from tests.training.reference import make_problem

MARGIN = 0.5
B, M, E, S = range(4)
# A gap is a boundary or it is not, and that leaves two tags for the character on either side.
ENDS, BEGINS = UNKNOWN | 1 << B | 1 << M, UNKNOWN | 1 << M | 1 << E
GOES_ON, GOES_BACK = UNKNOWN | 1 << E | 1 << S, UNKNOWN | 1 << B | 1 << S
ALLOWED = {ENDS: [E, S], BEGINS: [B, S], GOES_ON: [B, M], GOES_BACK: [M, E]}
WHOLE = [[B, M, E, S], [S], [B, E]]
PARTIAL = [[B, UNKNOWN, ENDS, BEGINS], [UNKNOWN] * 2, [S], [UNKNOWN, GOES_ON, GOES_BACK, UNKNOWN]]
PARTIAL += [[ENDS, BEGINS]]

each_model_type = pytest.mark.parametrize("model_type", ["factored", "memm", "crf"])


@pytest.fixture(scope="module")
def evaluate(tmp_path_factory):
    """The loss and its two gradients, in a model where each token has weights of its own."""
    templates = tmp_path_factory.mktemp("partial") / "templates"
    templates.write_text(f"margin = {MARGIN}\nchar[0]\n")
    schema = make_problem([["一"]], templates=templates).schema

    def run(model_type, labels, scores, transitions, threads=1):
        size, tags = scores.shape
        lengths = np.array([len(sentence) for sentence in labels])
        is_token = token_mask(lengths, schema.plan.radius)
        cells = np.zeros((1, len(is_token)), np.uint32)
        gold = np.full(len(is_token), NO_TAG, np.uint16)
        cells[0, is_token], gold[is_token] = NULL_CELLS + np.arange(size), np.concatenate(labels)
        pieces = [ExamplePiece(cells, gold, lengths, np.arange(len(labels)))]
        layout = Layout([new_rows(np.arange(size, dtype=np.uint32)[:, None], 1)], [1], tags)
        weights, gradient = np.zeros((2, layout.size), np.float32)
        weights[layout.spans[0]] = scores.reshape(-1)
        origin, none_common = Origin([], [], len(labels), size), (np.zeros(0, np.int64),) * 2
        likelihood = Likelihood(
            pieces,
            schema,
            layout,
            gradient,
            origin,
            none_common,
            model_type,
            Threads(threads),
        )
        learned = transitions[: 0 if model_type == "factored" else None].astype(np.float32)
        loss, of_transitions = likelihood.add_gradient(weights, learned, None)
        return loss, gradient[layout.spans[0]].reshape(scores.shape), of_transitions

    return run


def random_weights(labels, tags=4):
    generator = np.random.default_rng(0)
    size = sum(map(len, labels))
    return generator.normal(0, 2, (size, tags)), generator.normal(0, 1, (tags + 1, tags))


def by_sentence(labels, scores):
    return zip(labels, np.split(scores, np.cumsum(list(map(len, labels)))[:-1]), strict=True)


def brute_force(model_type, labels, scores, transitions):
    loss, every_tag = 0.0, range(scores.shape[1])
    for sentence, emissions in by_sentence(labels, scores):
        choices = [every_tag if y == UNKNOWN else ALLOWED.get(y, [y]) for y in sentence]
        is_allowed = np.array([np.isin(every_tag, some) for some in choices])
        # (position, previous, next)
        steps = (emissions - MARGIN * is_allowed)[:, None] + transitions * (
            model_type != "factored"
        )
        if model_type == "memm":
            steps -= np.logaddexp.reduce(steps, axis=2, keepdims=True)
        paths, at = np.array(list(product(every_tag, repeat=len(sentence)))), range(len(sentence))
        totals = steps[at, np.insert(paths[:, :-1], 0, -1, axis=1), paths].sum(axis=1)
        agrees = is_allowed[at, paths].all(axis=1)
        loss += np.logaddexp.reduce(totals) - np.logaddexp.reduce(totals[agrees])
    return loss


def check_against_brute_force(evaluate, model_type, labels, scores, transitions):
    loss, *gradients = evaluate(model_type, labels, scores, transitions)
    assert loss == pytest.approx(brute_force(model_type, labels, scores, transitions), rel=1e-5)
    for weights, gradient in zip((scores, transitions), gradients, strict=True):
        for at in np.ndindex(weights.shape):
            values, middle = [], weights[at]
            for weights[at] in middle + 1e-5, middle - 1e-5, middle:
                values.append(brute_force(model_type, labels, scores, transitions))
            assert gradient[at] == pytest.approx((values[0] - values[1]) / 2e-5, abs=2e-5)


@each_model_type
def test_value_and_gradient_are_those_of_all_paths_that_agree(evaluate, model_type):
    check_against_brute_force(evaluate, model_type, PARTIAL, *random_weights(PARTIAL))


@each_model_type
def test_a_label_far_below_the_best_tag_keeps_its_gradient(evaluate, model_type):
    scores, transitions = random_weights(PARTIAL)
    scores[2, B] = scores[8, S] = 150
    check_against_brute_force(evaluate, model_type, PARTIAL, scores, transitions)


@pytest.mark.corpora
@each_model_type
@pytest.mark.parametrize("tags", [3, 18])
def test_with_other_numbers_of_tags(evaluate, model_type, tags):
    labels = [[UNKNOWN, tags - 1], [1, UNKNOWN], [UNKNOWN]]
    check_against_brute_force(evaluate, model_type, labels, *random_weights(labels, tags))


@each_model_type
def test_labels_that_leave_one_tag_are_whole_labels(evaluate, model_type):
    by_exclusion = [[UNKNOWN | 0b1111 ^ 1 << tag for tag in sentence] for sentence in WHOLE]
    weights = random_weights(WHOLE)
    found, whole = (evaluate(model_type, labels, *weights) for labels in (by_exclusion, WHOLE))
    for ours, theirs in zip(found, whole, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-6)


@each_model_type
def test_sentences_with_no_known_label_count_for_nothing(evaluate, model_type):
    labels = [[UNKNOWN] * 50, [UNKNOWN], [BEGINS, UNKNOWN, ENDS], [BEGINS, ENDS]]
    assert not any(map(np.any, evaluate(model_type, labels, *random_weights(labels))))


@each_model_type
def test_whole_and_partial_blocks_add_up(evaluate, model_type):
    labels, weights = PARTIAL + WHOLE, random_weights(PARTIAL + WHOLE)
    loss, of_scores, of_transitions = evaluate(model_type, labels, *weights)

    def repeated(rows):
        split = sum(map(len, PARTIAL))
        return np.vstack([rows[:split]] * 200 + [rows[split:]] * 200)

    many = PARTIAL * 200 + WHOLE * 200
    found = evaluate(model_type, many, repeated(weights[0]), weights[1], threads=2)
    expected = 200 * loss, repeated(of_scores), 200 * of_transitions
    for ours, theirs in zip(found, expected, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4, atol=1e-3)


@each_model_type
def test_a_long_sentence_does_not_underflow(evaluate, model_type):
    """With no transitions, every type's loss is a sum over the tokens."""
    labels = [[UNKNOWN, ENDS, BEGINS, UNKNOWN] * 5000]
    scores, transitions = random_weights(labels)
    scores *= 10
    loss, of_scores, _ = evaluate(model_type, labels, scores, 0 * transitions)
    is_allowed = np.tile([[1, 1, 1, 1], [0, 0, 1, 1], [1, 0, 0, 1], [1, 1, 1, 1]], (5000, 1))
    free = scores - MARGIN * is_allowed
    allowed = np.where(is_allowed, free, -np.inf)
    log_z, log_allowed = (np.logaddexp.reduce(s, axis=1, keepdims=True) for s in (free, allowed))
    assert loss == pytest.approx((log_z - log_allowed).sum(), rel=1e-6)
    expected = np.exp(free - log_z) - np.exp(allowed - log_allowed)
    np.testing.assert_allclose(of_scores, expected, atol=1e-3)
