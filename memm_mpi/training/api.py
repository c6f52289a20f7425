"""`train`, as programs call it."""

from collections.abc import Callable
from typing import Any

from memm_mpi.model import Model
from memm_mpi.parallel.launch import communicator_of
from memm_mpi.settings import OPTIONS, Settings
from memm_mpi.training.job import Corpus, Job
from memm_mpi.training.optimise.stopping import Progress


def train(
    corpus: Corpus,
    *,
    comm: Any = None,
    progress: Callable[[Progress], object] | None = None,
    **options: Any,
) -> Model:
    """Train a model. `options` are the flags of `memm-mpi train`, such as `max_iter=50`.

    `corpus` is a path, several paths, or sentences: lists of words or, with `task="tag"`, of rows
    that end in their tag or, with `task="pos"`, of (word, tag). With `comm`, an mpi4py
    communicator, all its ranks must call this; the corpus is rank 0's, `progress` is called there,
    and every rank gets the model.
    """
    with communicator_of(comm) as ranks, ranks.guard():
        if unknown := options.keys() - OPTIONS.keys():
            raise TypeError(f"train() got an unexpected keyword argument {min(unknown)!r}")
        model = ranks.broadcast(Job(Settings(**options), ranks, progress).train(corpus))
    assert model is not None
    return model
