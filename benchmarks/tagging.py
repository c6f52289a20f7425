"""Chunking and parts of speech, beside python-crfsuite with the same features."""

from functools import partial
from pathlib import Path
from typing import Any

from seqeval.metrics import f1_score

from benchmarks.corpora import (
    CONLL_TEMPLATES,
    CONLL_TEST,
    CONLL_TRAIN,
    PD98_POS,
    split,
    tagged_sentences,
    write_columns,
)
from benchmarks.ours import Trained, train, warm_up
from benchmarks.peers import features, trainers
from benchmarks.processes import median_runs
from benchmarks.report import Options, Row, Rows, duration, main, size, times
from memm_mpi import Model, Tagger
from memm_mpi.evaluation import TagScorer
from memm_mpi.features.templates import TemplateSet
from memm_mpi.registry import MODEL_TYPES

_LBFGS = "python-crfsuite, L-BFGS to its default stop"


def chunking(options: Options) -> Rows:
    """CoNLL-2000 with the usual templates and equal penalties, as whole processes. We use every
    core, and CRFsuite can use one. Its time is of a single run."""
    chunker = partial(train, CONLL_TRAIN, task="tag", templates=CONLL_TEMPLATES)
    trials = {f"`{kind}`": partial(chunker, model_type=kind) for kind in MODEL_TYPES}
    for trial in trials.values():
        trial(max_iter=2)  # Kernels are compiled for the model type and the number of tags.
    results = median_runs(trials, options.repeats, lambda result: result.run.seconds)
    peer = trainers.crfsuite_lbfgs(CONLL_TRAIN, _templates_of(results["`crf`"]), "tag")
    for name, result in (results | {_LBFGS: peer}).items():
        gold, predicted, scores = _test(result, CONLL_TEST)
        row = _row(name, result, peer) | {"Accuracy": scores["accuracy"], "F1": scores["f1"]}
        yield row | {"F1 by seqeval": float(f1_score(gold, predicted))}


def pos(options: Options) -> Rows:
    """The first 90% of pd98_train_pos.utf8 against the rest, with our default templates and model
    type. Single runs of whole processes, on one column file."""
    first, rest = split(PD98_POS, 0.9)
    corpus = write_columns("columns.txt", tagged_sentences(first))
    train(corpus, task="tag", max_iter=1)  # Compiles the kernels for this number of tags.
    ours = train(corpus, task="tag")
    peer_name, trainer = trainers.PASSIVE_AGGRESSIVE, trainers.passive_aggressive
    if options.lbfgs:
        peer_name, trainer = _LBFGS, trainers.crfsuite_lbfgs
    peer = trainer(corpus, _templates_of(ours), "tag")
    record = ours.record
    yield f"{record['corpus']['tokens']:,} training words, and {len(record['tags'])} tags."
    for name, result in {f"`{record['model_type']}`": ours, peer_name: peer}.items():
        yield _row(name, result, peer) | {"Accuracy": _test(result, rest)[2]["accuracy"]}


def _templates_of(result: Trained) -> TemplateSet:
    return Model.load(result.path).schema.templates


def _test(
    result: Trained | trainers.Peer, corpus: Path
) -> tuple[list[list[str]], list[list[str]], dict[str, Any]]:
    """The gold tags, the predicted tags, and our scorer's verdict."""
    sentences, scorer = tagged_sentences(corpus), TagScorer()
    gold = [[row.pop() for row in rows] for rows in sentences]
    if isinstance(result, Trained):
        predicted = Tagger.load(result.path).tag_batch(sentences)
    else:
        predicted = list(map(trainers.crfsuite_tagger(result, features.of_rows), sentences))
    for pair in zip(gold, predicted, strict=True):
        scorer.add(*pair)
    return gold, predicted, scorer.scores()


def _row(name: str, result: Trained | trainers.Peer, peer: trainers.Peer) -> Row:
    return {
        "Trainer": name,
        "Time": duration(result.run.seconds),
        "Against the peer": times(peer.run.seconds / result.run.seconds),
        "Iterations": result.iterations,
        "Peak memory": size(result.run.peaks[0]),
    }


if __name__ == "__main__":
    main(
        [chunking, pos],
        warm_up,
        lbfgs={"action": "store_true", "help": "in pos, run the peer's far slower L-BFGS"},
    )
