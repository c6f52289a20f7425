import pickle
import random
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from memm_mpi import InputError, Segmenter, Tagger, limits, train
from tests.support import CHUNKS, OWN_KERNELS

SENTENCES = [
    [line.split() for line in block.splitlines()]
    for block in CHUNKS.read_text("utf-8").strip().split("\n\n")
]
# How each scheme writes a chunk, given whether one of its type came just before; and its grammar.
SCHEMES = {
    "IOB2": (lambda size, _: "B" + "I" * (size - 1), r"(O|B-(.)(I-\2)*)*"),
    "IOB1": (lambda size, after: "IB"[after] + "I" * (size - 1), r"(O|I-(.)([IB]-\2)*+)*"),
    "BIOES": (
        lambda size, _: "S" if size == 1 else f"B{'I' * (size - 2)}E",
        r"(O|S-.|B-(.)(I-\2)*E-\2)*",
    ),
}


@pytest.fixture(scope="module")
def chunker():
    return train(CHUNKS, task="tag")


def test_it_learns_its_corpus_without_reading_the_gold_column(chunker):
    tagger = Tagger(chunker)
    gold = [[row[-1] for row in rows] for rows in SENTENCES]
    assert tagger.tag_batch([[row[:-1] for row in rows] for rows in SENTENCES]) == gold
    assert [tagger.tag([[*row[:-1], "O"] for row in rows]) for rows in SENTENCES] == gold


def test_rows_may_come_from_any_iterable(chunker):
    tagger, rows = Tagger(chunker), SENTENCES[0]
    tags = [row[-1] for row in rows]
    assert tagger.tag(iter(rows)) == tags
    assert tagger.tag_batch(map(iter, [rows, rows])) == [tags, tags]
    assert tagger.probabilities(iter(rows), iter(tags)) == tagger.probabilities(rows)
    assert tagger.nbest(iter(rows), 3) == tagger.nbest(rows, 3)


@pytest.mark.parametrize("tags", [pytest.param(tags, marks=OWN_KERNELS) for tags in ("XX", "XY")])
def test_the_fewest_tags(tags):
    tagger = Tagger(train([list(zip("ab", tags, strict=True))], task="tag"))
    assert tagger.tag(["a", "b"]) == [*tags]


def test_empty_sentences(chunker):
    tagger = Tagger(chunker)
    assert tagger.tag_batch([]) == tagger.probabilities([]) == []
    assert tagger.tag_batch([[], [(".", ".")], []]) == [[], ["O"], []]
    assert tagger.nbest([], 2) == [([], 1.0)]


@pytest.mark.parametrize("scheme", SCHEMES)
def test_only_legal_sequences_are_given(scheme):
    (roles, grammar), rng = SCHEMES[scheme], random.Random(3)

    def sentence():
        tags, last = [], "O"
        for kind in rng.choices("XYO", k=4):
            chunk = [f"{role}-{kind}" for role in roles(rng.randint(1, 3), kind == last)]
            tags, last = tags + (["O"] if kind == "O" else chunk), kind
        return [(tag.lower(), tag) for tag in tags]

    corpus = [sentence() for _ in range(60)]
    tagger = Tagger(train(corpus, task="tag", model_type="factored"))
    assert all(tagger.tag(rows) == [tag for _, tag in rows] for rows in corpus)
    # Each token gives away a tag, so at random they ask for illegal sequences.
    tokens = sorted({token for rows in corpus for token, _ in rows})
    for _ in range(40):
        rows = rng.choices(tokens, k=rng.randint(1, 6))
        for tags in tagger.tag(rows), *(tags for tags, _ in tagger.nbest(rows, 10)):
            assert re.fullmatch(grammar, "".join(tags))


def test_pickles_and_threads(chunker):
    tagger = pickle.loads(pickle.dumps(Tagger(chunker)))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(tagger.tag, SENTENCES * 5)) == Tagger(chunker).tag_batch(SENTENCES * 5)


def test_unusable_rows(chunker):
    tagger = Tagger(chunker)
    with pytest.raises(InputError, match="width 2, not 1"):
        tagger.tag(["the", "lake"])
    with pytest.raises(TypeError, match="not a str"):
        tagger.tag("the lake")
    with pytest.raises(TypeError, match="must be a str"):
        tagger.tag([("the", float("nan"))])
    with pytest.raises(InputError, match="one of the model's tags"):
        tagger.probabilities([("the", "DT")], ["B-XX"])
    with pytest.raises(InputError, match="Tagger"):
        Segmenter(chunker)


def test_too_many_tags():
    with pytest.raises(InputError, match=str(limits.TAGS)):
        train([[("a", f"t{number}")] for number in range(limits.TAGS + 1)], task="tag")
