"""How the stock model is trained. docs/stock-model.md gives the reason for each choice."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from memm_mpi.corpus import read_word_list
from memm_mpi.features.lexicon import WordList
from memm_mpi.features.text.columns import TextColumns
from memm_mpi.model import Model
from memm_mpi.stock.sources import CORPUS, DICTIONARY
from memm_mpi.training import job
from memm_mpi.training.api import train
from memm_mpi.training.optimise.stopping import Progress

_PERSON = "nr"
_COMPOUND_SURNAMES = {
    "欧阳",
    "司马",
    "诸葛",
    "上官",
    "司徒",
    "东方",
    "皇甫",
    "夏侯",
    "慕容",
    "端木",
}
_LOWEST_FREQUENCY = 4  # Over half of the dictionary is rarer, and does more harm than good.
_FREQUENCY_PER_USE = 300  # This much in the dictionary counts as one use in the corpus.
_L1 = 0.5
_L1_FOR_NO_WEIGHTS = 1e6


def train_stock_model(progress: Callable[[Progress], object]) -> Model:
    """Start from a model that knows the dictionary's words, so that the corpus's join them."""
    sentences = ([word for word, _ in pairs] for pairs in _corpus())
    with TemporaryDirectory() as folder:
        start = Path(folder, "dictionary.h5")
        _untrained_model(_dictionary_words()).save(start)
        model = train(sentences, init=start, l1=_L1, progress=progress)
    return replace(model, training=model.training | {"from_stock": True})


def train_stock_tagger(progress: Callable[[Progress], object]) -> Model:
    return train(_corpus(), task="tag", templates="pos", fold_traditional=True, progress=progress)


def _corpus() -> Iterator[list[tuple[str, str]]]:
    return map(tagged_with_names_whole, CORPUS.locate().read_text("utf-8").splitlines())


def tagged_with_names_whole(line: str) -> list[tuple[str, str]]:
    """The words and tags of a `word/POS` line. The corpus has surname and given name apart."""
    pairs: list[tuple[str, str]] = []
    follows_surname = False
    for token in line.split():
        word, _, tag = token.rpartition("/")
        if follows_surname and tag == _PERSON:
            pairs[-1] = pairs[-1][0] + word, tag
            follows_surname = False
        else:
            pairs.append((word, tag))
            follows_surname = tag == _PERSON and (len(word) == 1 or word in _COMPOUND_SURNAMES)
    return pairs


def _dictionary_words() -> WordList:
    counts = {
        entry.word: max(entry.frequency // _FREQUENCY_PER_USE, 1)
        for entry in read_word_list(DICTIONARY.locate())
        if entry.frequency and entry.frequency >= _LOWEST_FREQUENCY
    }
    return WordList(list(counts), np.array(list(counts.values()), np.int64))


def _untrained_model(known: WordList) -> Model:
    announcer = logging.getLogger(job.__name__)
    announcer.addFilter(silence := lambda _: False)  # This run is not worth telling of.
    try:
        model = train([["的", "的"]], fold_traditional=True, l1=_L1_FOR_NO_WEIGHTS, max_iter=1)
    finally:
        announcer.removeFilter(silence)
    assert isinstance(model.schema.columns, TextColumns)
    columns = model.schema.columns.with_known(known)
    return replace(model, schema=replace(model.schema, columns=columns))
