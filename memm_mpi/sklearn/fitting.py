"""One `fit`, on every rank."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from memm_mpi.corpus.attributed import Attributed
from memm_mpi.errors import InputError, MemmError
from memm_mpi.model import Model
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.parallel.launch import communicator_of
from memm_mpi.settings import Settings
from memm_mpi.sklearn.fitted import with_classes
from memm_mpi.sklearn.parameters import settings_of
from memm_mpi.sklearn.sentences import read_labelled
from memm_mpi.training.job import Job
from memm_mpi.training.optimise.stopping import Progress

# The trainer speaks of flags and files, and the estimator's users know of neither.
_REWORDINGS = {
    r"--min-(count|freq)": "min_freq",
    r"--max-iter ": "max_iterations=",
    r"--threads": "n_jobs",
    r"--tol ": "",
    r"--partition sharded over several hosts": "more hosts",
    r"Lower the templates' margin, or raise --l2": "Raise c2",
    r" Is the tag the .*\?": "",
    r"the corpus has": "y has",
    r"a token or tag": "a tag",
    r"train\(\)": "fit",
}


def fit_model(parameters: Mapping[str, Any], X: Any, y: Any, X_dev: Any, y_dev: Any) -> Model:
    def read() -> Attributed:
        sentences = read_labelled(X, y)
        if not sentences.tags:
            raise InputError("X has no tokens to train on")
        classes.extend(dict.fromkeys(sentences.tags))
        return sentences

    comm, classes = parameters["comm"], list[str]()
    if comm is not None and not (hasattr(comm, "Dup") and comm):
        raise InputError(f"comm must be an mpi4py communicator that has this rank, not {comm!r}")
    with communicator_of(comm) as ranks, ranks.guard():
        settings = _agreed_settings(parameters, ranks)
        dev = ranks.each(lambda: _read_dev(X_dev, y_dev) if ranks.is_root else None)
        show = _show if parameters["verbose"] else None
        try:
            model = Job(settings, ranks, show, watched=(lambda: dev) if dev else None).train(read)
        except MemmError as error:
            error.args = (_reworded(str(error)),)
            raise
        if model and parameters["verbose"]:
            print(f"Stopped: {_reworded(model.training['stopped'])}.")
        model = ranks.broadcast(model and with_classes(model, classes))
    assert model is not None
    return model


def _agreed_settings(parameters: Mapping[str, Any], ranks: Communicator) -> Settings:
    settings = ranks.each(lambda: settings_of(parameters))
    if len(set(ranks.allgather(replace(settings, threads=None)))) > 1:
        raise InputError(
            "the ranks of comm must give CRF the same parameters. A search needs a random_state"
        )
    return settings


def _read_dev(X_dev: Any, y_dev: Any) -> Attributed | None:
    if (X_dev is None) != (y_dev is None):
        raise InputError("give both X_dev and y_dev, or neither")
    dev = None if X_dev is None else read_labelled(X_dev, y_dev, "_dev")
    return dev if dev and dev.tags else None


def _show(progress: Progress) -> None:
    line = f"Iteration {progress.iteration:<4} {progress.seconds:.2f} s"
    line += f"  loss {progress.objective:.2f}"
    if progress.dev_score is not None:
        line += f"  dev score {progress.dev_score:.4f}"
    print(line, flush=True)


def _reworded(message: str) -> str:
    for pattern, ours in _REWORDINGS.items():
        message = re.sub(pattern, ours, message)
    return message
