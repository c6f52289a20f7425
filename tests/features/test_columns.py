import math
import random
from itertools import pairwise

import numpy as np

from memm_mpi.arrays import to_codes
from memm_mpi.features.characters import class_table
from memm_mpi.features.lexicon import compile_lexicon
from memm_mpi.features.text_columns import COLUMNS, Knowledge, derive_columns, symbol_text
from memm_mpi.features.token_columns import shape
from memm_mpi.threads import Threads


def columns_of(text, counts):
    lexicon = compile_lexicon(list(counts), np.array(list(counts.values()), int).reshape(-1, 1))
    knowledge = Knowledge(len(COLUMNS), class_table(), lexicon, lexicon)
    lengths, folds = np.array([len(text)]), np.array([0])
    columns = derive_columns(knowledge, to_codes(text), lengths, folds, 1, Threads(1))[:, 1:-1]
    return dict(zip(COLUMNS, columns.tolist(), strict=True))


def test_width_classes_and_repeats():
    columns = columns_of("Ａ5三年看看あアก。", {})
    assert chr(columns["char"][0]) == "A"
    assert [symbol_text("class", each) for each in columns["class"]] == [
        *("letter", "digit", "numeral", "date", "han", "han"),
        *("hiragana", "katakana", "consonant", "symbol"),
    ]
    assert columns_of("看看一看", {})["repeat"] == [0, 1, 0, 2]


def test_lexicon_facts_match_a_search_of_every_span_and_cut():
    chance = random.Random(0)
    for _ in range(40):
        words = {"".join(chance.choices("ab", k=chance.randint(1, 4))) for _ in range(7)}
        counts = {word: chance.randint(1, 99) for word in sorted(words | {"a", "b"})}
        text = "".join(chance.choices("ab", k=8))
        columns = columns_of(text, counts | {"ababababa": 0})
        spans = [(i, j) for i in range(8) for j in range(i + 1, 9) if text[i:j] in counts]
        for at in range(8):
            for fact, fitting in {
                "begin": [j - i for i, j in spans if i == at],
                "inside": [j - i for i, j in spans if i < at < j - 1],
                "end": [j - i for i, j in spans if j - 1 == at],
            }.items():
                assert columns[f"known.{fact}"][at] == max(fitting, default=0)

        def likelihood(ends, text=text, counts=counts):
            cut = (text[i:j] for i, j in pairwise([0, *ends]))
            return math.prod(counts.get(word, 0) / sum(counts.values()) for word in cut)

        every_cut = ([n for n in range(1, 9) if (bits | 256) >> n & 1] for bits in range(256))
        ours = [at + 1 for at, tag in enumerate(columns["known.tag"]) if tag >= 2]
        assert likelihood(ours) >= 0.9999 * max(map(likelihood, every_cut))


def test_word_shape():
    assert [shape(token) for token in ("McKay-2", "1,000", "湖水")] == ["AaAa-0", "0,0", "x"]
