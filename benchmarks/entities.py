"""Chinese entities, beside python-crfsuite with character unigrams and bigrams."""

from collections.abc import Iterable
from itertools import islice
from pathlib import Path

from seqeval.metrics import f1_score

from benchmarks import pd98_entities
from benchmarks.corpora import PD98_POS, lines_of, split, write_columns
from benchmarks.ours import train
from benchmarks.pd98_entities import Sentence
from benchmarks.peers import features, trainers
from benchmarks.report import Options, Row, Rows, main
from memm_mpi import Tagger
from memm_mpi.features.template_files import parse_templates

_OFFSETS = ("-2", "-1", "0", "1", "2", "-2,-1", "-1,0", "0,1", "1,2")
_PEER_TEMPLATES = parse_templates(
    enumerate(["bias[0]", *(f"c0[{offsets}]" for offsets in _OFFSETS)]), "the peer's", str
)
_PEERS = {
    "CRFsuite, passive-aggressive": {"algorithm": "pa", "max_iterations": 20},
    "CRFsuite, L-BFGS": {"algorithm": "lbfgs", "c1": 0.05, "c2": 0.01, "max_iterations": 100},
}
_LITTLE = 120_000  # Characters.


def names(options: Options) -> Rows:
    """People, places and bodies, from the tags nr, ns and nt. Trained on the first 90% of
    pd98_train_pos.utf8, and scored on the rest."""
    first, rest = (pd98_entities.names(lines_of(part)) for part in split(PD98_POS, 0.9))
    yield _compare("Names", list(first), list(rest))


def little_data(options: Options) -> Rows:
    """The same from 120,000 characters. Then with long names of bodies and posts, in sentences
    that are at least a quarter entities."""
    first, rest = map(lines_of, split(PD98_POS, 0.9))
    few = _opening(pd98_entities.names(islice(first, 0, None, 12)))
    yield _compare("Names", few, list(pd98_entities.names(rest)))
    few = _opening(pd98_entities.compounds(first))
    yield _compare("Compounds", few, list(pd98_entities.compounds(rest)))


def _opening(sentences: Iterable[Sentence]) -> list[Sentence]:
    taken, size = [], 0
    for rows in sentences:
        if (size := size + len(rows)) > _LITTLE:
            break
        taken.append(rows)
    return taken


def _compare(name: str, training: list[Sentence], test: list[Sentence]) -> Row:
    corpus = write_columns("entities.txt", training)
    row: Row = {"Entities": name, "Characters": sum(map(len, training))}
    row["Our defaults"] = _f1(test, Tagger.load(train(corpus, task="tag").path).tag_batch(test))
    return row | {peer: _peer_f1(peer, corpus, test) for peer in _PEERS}


def _peer_f1(name: str, corpus: Path, test: list[Sentence]) -> float:
    peer = trainers.crfsuite(corpus, _PEER_TEMPLATES, task="tag", **_PEERS[name])
    return _f1(test, map(trainers.crfsuite_tagger(peer, features.of_rows), test))


def _f1(test: list[Sentence], predicted: Iterable[list[str]]) -> float:
    """By seqeval, which knows M- as I-."""
    gold = [[tag.replace("M-", "I-") for _, tag in rows] for rows in test]
    return float(f1_score(gold, [[tag.replace("M-", "I-") for tag in tags] for tags in predicted]))


if __name__ == "__main__":
    main([little_data, names])
