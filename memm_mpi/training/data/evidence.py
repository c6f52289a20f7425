"""What the labels of partly labelled examples do tell."""

import numpy as np

from memm_mpi.arrays import U16
from memm_mpi.corpus.labels import UNKNOWN
from memm_mpi.corpus.segmented import GAP_AFTER, LABELS, NOT_KNOWN
from memm_mpi.dataset import Dataset
from memm_mpi.errors import InputError
from memm_mpi.features.examples import ExamplePiece
from memm_mpi.features.padding import NO_TAG
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.spool import Spool
from memm_mpi.tasks import Task

NO_ANSWER = NO_TAG

_GAP_BY_LABEL = np.full(NO_TAG + 1, NO_ANSWER, np.uint16)
_GAP_BY_LABEL[LABELS[GAP_AFTER != NOT_KNOWN]] = GAP_AFTER[GAP_AFTER != NOT_KNOWN]


def answers(labels: U16, task: Task) -> U16:
    """By position: the tag or, in text, the gap after it. A sentence's end is no question."""
    if task.needs_tags:
        return np.where(labels < UNKNOWN, labels, NO_ANSWER)
    return np.where(np.roll(labels, -1) != NO_TAG, _GAP_BY_LABEL[labels], NO_ANSWER)


def has_unknown_labels(pieces: Spool[ExamplePiece], comm: Communicator) -> bool:
    """On any rank."""
    return any(comm.allgather(comm.each(lambda: any(piece.is_partial() for piece in pieces))))


def require_evidence(dataset: Dataset, comm: Communicator) -> None:
    task = dataset.schema.task

    def has_answers(pieces: Spool[ExamplePiece]) -> bool:
        found = ((answers(piece.tags, task) != NO_ANSWER).any() for piece in pieces)
        return any(comm.allgather(comm.each(lambda: any(found))))

    for examples, name in (dataset.train, "training"), (dataset.dev, "held-out"):
        if not examples or has_answers(examples.pieces):
            continue
        if has_unknown_labels(examples.pieces, comm):  # Else each sentence is one character.
            raise no_known_label(name, task)


def no_known_label(text: str, task: Task) -> InputError:
    remedy = "give some tokens a tag in place of ?" if task.needs_tags else "mark some gaps | or -"
    return InputError(f"the {text} text has no known label: {remedy}")
