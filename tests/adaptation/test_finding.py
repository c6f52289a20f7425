"""The method of `adapt`: what it measures, what it pools and what it teaches."""

import random
import re
from collections import Counter

import pytest

from memm_mpi import InputError, Model, Segmenter, train
from memm_mpi.adaptation.finding import Finder
from memm_mpi.adaptation.pooling import Evidence, Tally, pool
from memm_mpi.adaptation.repeats import find_repeats
from memm_mpi.adaptation.teaching import new_words, teach
from memm_mpi.arrays import to_codes
from memm_mpi.decoding.decoders import TextDecoder
from tests.support import HELD_OUT

GOLD = [line.split() for line in HELD_OUT.read_text("utf-8").splitlines()]
NAME = "蛮胡子"


@pytest.fixture(scope="module")
def model(sample_model):
    return Model.load(sample_model)


def with_the_name(times):
    """Different sentences, in each of which the name takes the place of a word."""
    rng, lines = random.Random(0), []
    for words in GOLD[:times]:
        at = rng.choice([i for i, word in enumerate(words) if len(word) > 1])
        lines.append("".join([*words[:at], NAME, *words[at + 1 :]]))
    return lines


def test_measures_agree_with_counting_and_listing_every_cut(model):
    text, decoder = "人民生活，活人民生活，生活人民\n", TextDecoder(model)
    cuts = decoder.nbest(text, 1000)
    assert sum(chance for _, chance in cuts) > 0.999

    def uses(run):
        return len(re.findall(f"(?={run})", text))

    found = [
        (text[start : start + runs.length], *measures)
        for runs in find_repeats(to_codes(text), decoder.lattice(text))
        for start, *measures in zip(*runs[1:], strict=True)
    ]
    assert {"人民", "生活"} <= {run for run, *_ in found}
    for run, count, probability, cohesion, independence in found:
        assert count == uses(run) >= 3
        as_a_word = sum(words.count(run) * chance for words, chance in cuts)
        assert probability == pytest.approx(as_a_word / count, abs=1e-3)
        rarer = [min(uses(run[:at]), uses(run[at:])) for at in range(1, len(run))]
        assert cohesion == pytest.approx(count / max(rarer))
        attached = max(uses(longer) for c in "人民生活" for longer in (c + run, run + c))
        assert independence == pytest.approx((count - attached + 1) / count)


def test_a_name_that_recurs_is_found_and_then_kept_whole(model):
    lines = with_the_name(40)
    tally = pool([Finder(model)("\n".join(lines) + "\n")])
    assert new_words(model, tally).words[0] == NAME

    def times_whole(each):
        return Counter(word for line in lines for word in Segmenter(each).cut(line))[NAME]

    assert times_whole(model) + 10 < times_whole(teach(model, tally))
    assert NAME not in model.schema.columns.known.words


def test_a_repeated_sentence_counts_once(model):
    sentence = with_the_name(1)[0]
    once, often = (Finder(model)(sentence * times + "\n") for times in (1, 50))
    assert often.runs == once.runs


def test_a_model_that_reads_no_known_words_is_refused():
    with pytest.raises(InputError, match="cannot be taught"):
        Finder(train(GOLD[:5], templates="classic", max_iter=1))


def test_chapters_vote_by_their_uses():
    first = Tally(10, 9, {"龙门": Evidence("龍門", 4, 3.0), "之色": Evidence("之色", 3, 2.0)})
    second = Tally(20, 19, {"龙门": Evidence("龙门", 6, 2.5), "之色": Evidence("之色", 9, 1.0)})
    pooled = pool([first, second])
    assert (pooled.characters, pooled.studied) == (30, 28)
    assert pooled.words() == {"龙门": Evidence("龍門", 10, 5.5)}


def test_part_of_a_word_is_kept_only_if_it_also_stands_apart():
    uses = {"鬼王": 67, "鬼王宗": 15, "王宗": 15}
    runs = {run: Evidence(run, count, count) for run, count in uses.items()}
    assert list(Tally(1, 1, runs).words()) == ["鬼王", "鬼王宗"]


def test_pooling_forgets_the_rarest_runs():
    tallies = (
        Tally(1, 1, {f"rare {i}": Evidence("", 3, 3.0), "common": Evidence("", 4, 4.0)})
        for i in range(100)
    )
    runs = pool(tallies, room=5).runs
    assert len(runs) == 5
    assert runs["common"].uses == 400
