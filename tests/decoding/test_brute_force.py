import random
from itertools import accumulate, combinations, pairwise, product

import h5py
import pytest

from memm_mpi import Segmenter, Tagger, train
from memm_mpi.decoding.search import _LIKELY
from memm_mpi.decoding.word_lattice import _NEVER_PENALTY
from tests.decoding.reference import Reference, all_arcs, all_cuts, bmes, marginals
from tests.support import CHUNKS, HELD_OUT, OWN_KERNELS, SAMPLE

TEMPERATURE = 1.7
MODEL_TYPES = ["factored", "memm", "crf"]


def trained(folder, corpus, templates, model_type, **options):
    path, template_file = folder / "model.h5", folder / "templates.txt"
    template_file.write_text(f"temperature = {TEMPERATURE}\ntransitions = counted\n{templates}")
    train(corpus, templates=template_file, model_type=model_type, **options).save(path)
    with h5py.File(path) as file:
        return path, Reference(path, model_type, TEMPERATURE), all_arcs(file)


def spans(words):
    return list(pairwise(accumulate(map(len, words), initial=0)))


def bonuses(text, is_barred):
    """By span, as docs/method.md gives them."""
    every_span = list(combinations(range(len(text) + 1), 2))
    soft = [(i, j) for i, j in every_span if is_barred.get(text[i:j]) is False and j - i > 1]
    favoured = {
        (i, j): TEMPERATURE * (2.5 if j - i == 2 else 5)
        for i, j in soft
        if not any(a < j and i < b and b - a > j - i for a, b in soft)
    }
    return favoured | {(i, j): -_NEVER_PENALTY for i, j in every_span if is_barred.get(text[i:j])}


def check_ranking(ranked, truth):
    found = [probability for _, probability in ranked]
    assert len({tuple(answer) for answer, _ in ranked}) == len(ranked)
    assert found == pytest.approx([truth[tuple(answer)] for answer, _ in ranked], rel=2e-3)
    assert found == pytest.approx(sorted(truth.values(), reverse=True)[: len(found)], rel=2e-3)


@pytest.mark.parametrize("pairs", ["all", pytest.param("observed", marks=OWN_KERNELS)])
@pytest.mark.parametrize("model_type", MODEL_TYPES)
def test_segmenter(tmp_path, model_type, pairs):
    templates = "char[0]\nchar[1]\nchar[-1,0]\nchar[0,1]\nchar[-3,2]"
    path, reference, arcs = trained(tmp_path, SAMPLE, templates, model_type, pairs=pairs)
    han = "".join(char for char in HELD_OUT.read_text("utf-8") if "一" <= char <= "鿿")
    rng = random.Random(1)
    # The listed lengths reach each size of the lattice that counts a word's characters.
    cases = [(1, []), (2, []), (7, []), (6, [1, 2, 3, 4]), (7, [2, 5]), (10, [9, 2])]
    for size, lengths in [*cases, *[(9, [1, 2, 2, 3, 2, 3])] * 4]:
        at = rng.randrange(len(han) - size)
        text, segmenter, is_barred = han[at : at + size], Segmenter.load(path), {}
        for number, length in enumerate(lengths):
            word = text[(start := rng.randint(0, size - length)) : start + length]
            is_barred[word] = number == 1 and len(lengths) < 5
            segmenter.add_word(word, 0 if is_barred[word] else None)
        bonus = bonuses(text, is_barred)
        cuts = list(all_cuts(text))
        scores = reference.scores(text, map(bmes, cuts), arcs)
        for number, words in enumerate(cuts):
            scores[number] += sum(bonus.get(span, 0) for span in spans(words))
        truth = reference.distribution(cuts, scores)

        best = segmenter.cut(text)
        assert tuple(best) == max(truth, key=truth.get)
        check_ranking(ranked := segmenter.nbest(text, 100), truth)
        assert len(ranked) == min(100, len(cuts))
        by_span = marginals(truth, spans)
        assert segmenter.probabilities(text) == pytest.approx(
            [by_span[span] for span in spans(best)], rel=2e-3
        )
        likely = {(i, j) for (i, j), p in by_span.items() if p >= _LIKELY and 1 < j - i <= 8}
        listed = {(i, j) for i, j in by_span if j - i > 1 and is_barred.get(text[i:j]) is False}
        inside = {(i, j) for i, j in listed if any(a <= i and j <= b for a, b in spans(best))}
        found = [(i, j) for _, i, j in segmenter.tokenize(text, mode="search")]
        assert found == sorted({*spans(best), *likely, *inside})


def test_rules_condition_the_whole_sentence(tmp_path):
    path, reference, _ = trained(tmp_path, SAMPLE, "char[-1]\nchar[0,1]", "crf")
    segmenter, text = Segmenter.load(path), "今天的天气很好"
    segmenter.add_word("天的", force=True)
    cuts = [w for w in all_cuts(text) if (1, 3) in spans(w) and 6 in dict(spans(w))]
    spaced = [(*words[:-1], " ", words[-1]) for words in cuts]
    truth = reference.distribution(spaced, reference.scores(text, map(bmes, cuts)))
    check_ranking(ranked := segmenter.nbest("今天的天气很 好", 100), truth)
    assert len(ranked) == len(cuts)


def test_a_sign_is_cut_on_both_sides_or_neither(tmp_path):
    path, reference, _ = trained(tmp_path, SAMPLE, "char[-1]\nchar[0,1]", "crf")
    text = "第3-5天..好"
    ends = {words: set(accumulate(map(len, words))) for words in all_cuts(text)}
    cuts = [words for words, at in ends.items() if (2 in at) == (3 in at) and {5, 7} <= at]
    truth = reference.distribution(cuts, reference.scores(text, map(bmes, cuts)))
    check_ranking(ranked := Segmenter.load(path).nbest(text, 100), truth)
    assert len(ranked) == len(cuts)


@pytest.mark.parametrize("model_type", MODEL_TYPES)
def test_tagger(tmp_path, model_type):
    templates = "c0[0]\nc1[-1,0]\nc0[-1] c1[1]"
    path, reference, arcs = trained(tmp_path, CHUNKS, templates, model_type, task="tag")
    tagger, sentence = Tagger.load(path), [("the", "DT"), ("zebra", "NN"), ("left", "VBD")]
    for rows in sentence[1:2], sentence[1:], sentence:
        paths = [
            tags
            for tags in product(reference.tags, repeat=len(rows))
            if all(b[0] != "I" or a[1:] == b[1:] for a, b in pairwise(["O", *tags]))
        ]
        truth = reference.distribution(paths, reference.scores(rows, paths, arcs))
        best, by_row = tagger.tag(rows), marginals(truth, enumerate)
        assert tuple(best) == max(truth, key=truth.get)
        check_ranking(ranked := tagger.nbest(rows, 50), truth)
        assert len(ranked) == min(50, len(paths))
        for given, tags in (None, best), (paths[-1], paths[-1]):
            expected = [by_row[each] for each in enumerate(tags)]
            assert tagger.probabilities(rows, given) == pytest.approx(expected, rel=2e-3)
