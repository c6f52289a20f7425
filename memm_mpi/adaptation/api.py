"""`adapt`, as programs call it."""

import os
from collections.abc import Iterable
from typing import Any

from memm_mpi.adaptation.job import learn
from memm_mpi.errors import InputError
from memm_mpi.model import Model
from memm_mpi.parallel.launch import communicator_of
from memm_mpi.parallel.pool import RankPool


def adapt(model: Model, texts: Iterable[str], *, comm: Any = None) -> Model:
    """A new model that has learned the words of raw `texts`, each a line or several.

    With `comm`, an mpi4py communicator, all its ranks must call this. The model and the texts are
    rank 0's, and every rank gets the new model.
    """
    with communicator_of(comm) as ranks, ranks.guard():
        pool = RankPool(ranks)

        def lead() -> Model:
            with pool:
                _check_arguments(model, texts)
                return learn(model, texts, pool).model

        if not ranks.is_root:
            pool.serve()
        return ranks.from_root(lead)


def _check_arguments(model: object, texts: object) -> None:
    if not isinstance(model, Model):
        raise InputError(f"model must be a Model, as from Model.load, not {type(model).__name__}")
    if isinstance(texts, str | bytes | os.PathLike):  # It might be a text, or the name of one.
        raise InputError("texts must be an iterable of str: give an open file, or [text]")
