import math
import random
from itertools import pairwise

import numpy as np

from memm_mpi.corpus import Segmented
from memm_mpi.corpus.shard import Piece
from memm_mpi.features.lexicon import WordList
from memm_mpi.features.text.columns import TextColumns
from memm_mpi.features.token_columns import shape

symbol_text = TextColumns.blank(1).symbol_text


def columns_of(text, counts):
    words, used = WordList(list(counts), np.array(list(counts.values()), int)), ["listed.begin"]
    columns = TextColumns.blank(1).with_lexicon(words)
    derived = columns.deriver(used, 1)(Piece(Segmented.from_text(text), None))[:, 1:-1]
    return dict(zip(columns.derived(used), derived.tolist(), strict=True))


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
                assert columns[f"listed.{fact}"][at] == max(fitting, default=0)

        def likelihood(ends, text=text, counts=counts):
            cut = (text[i:j] for i, j in pairwise([0, *ends]))
            return math.prod(counts.get(word, 0) / sum(counts.values()) for word in cut)

        every_cut = ([n for n in range(1, 9) if (bits | 256) >> n & 1] for bits in range(256))
        ours = [at + 1 for at, tag in enumerate(columns["listed.tag"]) if tag >= 2]
        assert likelihood(ours) >= 0.9999 * max(map(likelihood, every_cut))


def test_word_shape():
    assert [shape(token) for token in ("McKay-2", "1,000", "湖水")] == ["AaAa-0", "0,0", "x"]
