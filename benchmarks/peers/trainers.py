"""Running the peers' programs, and decoding with the models that they save."""

import json
import pickle
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pycrfsuite

from benchmarks.corpora import PD98, Cut
from benchmarks.peers import bmes, features
from benchmarks.processes import Run, run, scratch
from memm_mpi.features.template_files import read_templates
from memm_mpi.features.templates import TemplateSet

CLASSIC = read_templates("classic", str)
PASSIVE_AGGRESSIVE = "python-crfsuite, passive-aggressive, 10 epochs"


class Peer(NamedTuple):
    run: Run
    path: Path
    templates: features.Templates
    building: float  # Seconds spent on features.
    iterations: int


def atoms_of(templates: TemplateSet) -> features.Templates:
    return [template.atoms for template in templates.templates]


def _train(program: str, corpus: Path, templates: TemplateSet, **options: Any) -> Peer:
    path, atoms = scratch(program), atoms_of(templates)
    arguments = program, corpus, path, json.dumps(options | {"templates": atoms})
    done = run(sys.executable, "-m", "benchmarks.peers.programs", *arguments)
    return Peer(done, path, atoms, *json.loads(done.output.read_text()))


def passive_aggressive(
    corpus: Path = PD98, templates: TemplateSet = CLASSIC, task: str = "segment"
) -> Peer:
    return _train("crfsuite", corpus, templates, task=task, algorithm="pa", max_iterations=10)


def crfsuite_lbfgs(
    corpus: Path = PD98, templates: TemplateSet = CLASSIC, task: str = "segment", **limit: int
) -> Peer:
    """With our penalty: CRFsuite's is c2·Σw²."""
    parameters = {"c2": templates.l2 / 2, **limit}
    return _train("crfsuite", corpus, templates, task=task, algorithm="lbfgs", **parameters)


def scikit_learn(max_iter: int) -> Peer:
    return _train("scikit_learn", PD98, CLASSIC, C=1 / CLASSIC.l2, max_iter=max_iter)


def crfsuite_tagger(peer: Peer, extract: Callable[..., Any]) -> Callable[[Any], list[str]]:
    tagger = pycrfsuite.Tagger()
    tagger.open(str(peer.path))
    return lambda sentence: tagger.tag(extract(sentence, peer.templates))


def crfsuite_cutter(peer: Peer) -> Cut:
    return bmes.cutter(crfsuite_tagger(peer, features.of_text))


def scikit_learn_cutter(peer: Peer) -> Cut:
    vectorizer, classifier, transitions = pickle.loads(peer.path.read_bytes())
    weights = classifier.coef_.T.copy()

    def tag(text: str) -> Sequence[str]:
        scores = vectorizer.transform(features.of_text(text, peer.templates)) @ weights
        return bmes.viterbi(scores.tolist(), transitions)

    return bmes.cutter(tag)
