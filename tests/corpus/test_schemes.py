import random
from itertools import pairwise, product

import numpy as np
import pytest

from memm_mpi.corpus import is_chunk_tags, legal_transitions


def letters(single, first, middle, last):
    return lambda size, *_: [single] if size == 1 else [first, *[middle] * (size - 2), last]


# The prefixes of a chunk, given whether one of its own type comes just before and just after it.
SCHEMES = {
    "IOB2": letters(*"BBII"),
    "IOE2": letters(*"EIIE"),
    "BIOES": letters(*"SBIE"),
    "BMES": letters(*"SBME"),
    "BMEW": letters(*"WBME"),
    "BILOU": letters(*"UBIL"),
    "IO": letters(*"IIII"),
    "IOB1": lambda size, before, after: ["B" if before else "I", *"I" * (size - 1)],
    "IOE1": lambda size, before, after: [*"I" * (size - 1), "E" if after else "I"],
}


NOTATIONS = {
    "B-PER": lambda tag: tag,
    "b-per": str.lower,
    "PER-B": lambda tag: "-".join(tag.split("-")[::-1]),
    "per_b": lambda tag: "_".join(tag.split("-")[::-1]).lower(),
    "L-B": lambda tag: "-".join(part[0] for part in tag.split("-")[::-1]),
}


def encode(chunks, scheme):
    kinds = [None, *(kind for kind, _ in chunks), None]
    return [
        f"{prefix}-{kind}" if kind else "O"
        for (kind, size), before, after in zip(chunks, kinds, kinds[2:], strict=False)
        for prefix in scheme(size, before == kind, after == kind)
    ]


def count(tags, sentences):
    seen = np.zeros((len(tags) + 1,) * 2, int)
    for sentence in sentences:
        for pair in pairwise([-1, *map(tags.index, sentence), -1]):
            seen[pair] += 1
    return seen


@pytest.mark.parametrize("spell", NOTATIONS.values(), ids=NOTATIONS)
@pytest.mark.parametrize("scheme", SCHEMES.values(), ids=SCHEMES)
def test_legal_transitions_are_those_that_some_chunking_produces(scheme, spell):
    chunks = [(None, 1), *product(["PER", "LOC"], [1, 2, 4])]
    corpus = [[*map(spell, encode(chunking, scheme))] for chunking in product(chunks, repeat=3)]
    tags = sorted({tag for sentence in corpus for tag in sentence})
    sample = random.Random(5).sample(corpus, 8)
    assert (legal_transitions(tags, count(tags, sample)) == (count(tags, [*corpus, []]) > 0)).all()


@pytest.mark.parametrize("tags", ["BMES", "bmes"])
def test_plain_bmes(tags):
    legal = legal_transitions(list(tags), count(tags, [tags]))
    allowed = {a + b for (i, a), (j, b) in product(enumerate("BMES."), repeat=2) if legal[i, j]}
    assert allowed == {"BM", "BE", "MM", "ME", *map("".join, product("ES.", "BS."))}


def test_one_slip_does_not_make_iob2_into_iob1():
    tags = ["B-X", "I-X", "O"]
    assert not legal_transitions(tags, count(tags, [tags, tags, ["O", "I-X"]]))[2, 1]


def test_a_stray_tag_leaves_the_others_their_scheme():
    tags = ["B-X", "I-X", "O", "0"]
    legal = legal_transitions(tags, count(tags, [tags]))
    assert np.argwhere(~legal).tolist() == [[2, 1], [4, 1]]


@pytest.mark.parametrize(
    "tags",
    [
        *["m b s e", "b m e s n v", "I O", "B E N V", "NN B-NP", "S", "B E M S N", "b i o w n"],
        *["N-S V-S", "V-B V-I N-N N-A ADJ", "a b c d e f i l m n nr o s u v w", "B I O N V"],
    ],
)
def test_parts_of_speech_are_unconstrained(tags):
    tags = tags.split()
    assert not is_chunk_tags(tags)
    assert legal_transitions(tags, count(tags, [tags])).all()


def test_every_length_has_a_legal_path():
    rng = random.Random(6)
    pool = ["O", *map("-".join, product("BIES", "XY"))]
    for _ in range(500):
        tags = rng.sample(pool, rng.randint(1, 5))
        legal = legal_transitions(tags, count(tags, [rng.choices(tags, k=5)]))
        for length in range(1, 9):
            inner = np.linalg.matrix_power(legal[:-1, :-1], length - 1)
            assert legal[-1, :-1] @ inner @ legal[:-1, -1]
