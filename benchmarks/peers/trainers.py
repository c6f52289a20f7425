"""Running the peers' programs, and decoding with the models that they save."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import pycrfsuite
from ltp_extension.perceptron import CWSModel

from benchmarks.corpora import PD98, Cut, lines_of
from benchmarks.peers import bmes, features
from benchmarks.processes import Run, run, scratch
from memm_mpi.features.template_files import read_templates
from memm_mpi.features.templates import TemplateSet

CLASSIC = read_templates("classic", str)
PASSIVE_AGGRESSIVE = "python-crfsuite, passive-aggressive, 10 epochs"
LTP = "LTP's perceptron, passive-aggressive, 3 epochs"


class Peer(NamedTuple):
    run: Run
    path: Path
    templates: features.Templates
    iterations: int


def atoms_of(templates: TemplateSet) -> features.Templates:
    return [template.atoms for template in templates.templates]


def _train(program: str, corpus: Path, **options: Any) -> Peer:
    path = scratch(f"{program}.bin")
    arguments = program, corpus, path, json.dumps(options)
    done = run(sys.executable, "-m", "benchmarks.peers.programs", *arguments)
    return Peer(done, path, options.get("templates", ()), int(lines_of(done.output)[-1]))


def crfsuite(corpus: Path, templates: TemplateSet, **options: Any) -> Peer:
    return _train("crfsuite", corpus, templates=atoms_of(templates), **options)


def passive_aggressive(
    corpus: Path = PD98, templates: TemplateSet = CLASSIC, task: str = "segment"
) -> Peer:
    return crfsuite(corpus, templates, task=task, algorithm="pa", max_iterations=10)


def crfsuite_lbfgs(corpus: Path, templates: TemplateSet, task: str) -> Peer:
    """With our penalty: CRFsuite's is c2·Σw²."""
    return crfsuite(corpus, templates, task=task, algorithm="lbfgs", c2=templates.l2 / 2)


def ltp(epochs: int = 3) -> Peer:
    return _train("ltp", PD98, epochs=epochs)


def crfsuite_tagger(peer: Peer, extract: Callable[..., Any]) -> Callable[[Any], list[str]]:
    tagger = pycrfsuite.Tagger()
    tagger.open(str(peer.path))
    return lambda sentence: tagger.tag(extract(sentence, peer.templates))


def crfsuite_cutter(peer: Peer) -> Cut:
    return bmes.cutter(crfsuite_tagger(peer, features.of_text))


def ltp_cutter(peer: Peer) -> Cut:
    return CWSModel.load(str(peer.path)).predict
