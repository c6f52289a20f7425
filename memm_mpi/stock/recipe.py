"""How the stock model is trained. docs/stock-model.md gives the reason for each choice."""

from collections.abc import Callable, Iterator

from memm_mpi.model import Model
from memm_mpi.stock import TEMPLATES
from memm_mpi.stock.sources import CORPUS, DICTIONARY
from memm_mpi.training.api import train
from memm_mpi.training.optimise.stopping import Progress

_PERSON = "nr"


def train_stock_model(progress: Callable[[Progress], object]) -> Model:
    lines = CORPUS.locate().read_text("utf-8").splitlines()
    return train(
        (list(with_names_whole(line)) for line in lines),
        templates=TEMPLATES,
        lexicon=DICTIONARY.locate(),
        progress=progress,
    )


def with_names_whole(line: str) -> Iterator[str]:
    """The words of a `word/POS` line. The corpus has surname and given name apart."""
    surname = ""
    for token in line.split():
        word, _, tag = token.rpartition("/")
        if surname and tag == _PERSON:
            yield surname + word
            surname = ""
            continue
        if surname:
            yield surname
        surname = word if tag == _PERSON and len(word) == 1 else ""
        if not surname:
            yield word
    if surname:
        yield surname
