"""Saving a run and taking it up again, on any ranks."""

import logging
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from time import monotonic
from typing import Any

from memm_mpi.arrays import F32
from memm_mpi.atomic import check_writable
from memm_mpi.corpus.reader import CorpusFile
from memm_mpi.dataset import Origin
from memm_mpi.errors import InputError
from memm_mpi.features.template_files import without_tol
from memm_mpi.settings import File, flag
from memm_mpi.storage.checkpoint_file import (
    read_header,
    read_vectors,
    require_checkpoint,
    write_checkpoint,
)
from memm_mpi.training.config import Config
from memm_mpi.training.optimise.lbfgs import Lbfgs
from memm_mpi.training.optimise.stopping import Monitor
from memm_mpi.training.parameters.gather import Gatherer, through_root
from memm_mpi.training.parameters.partition import Partition

_DIFFERENCES = {"corpus": "another corpus", "folds": "features that another release extracted"}
_log = logging.getLogger(__name__)


def check_destination(path: File) -> None:
    """Only a checkpoint may be replaced by one: a model named here by mistake would be lost."""
    check_writable(path)
    if Path(path).exists() and Path(path).stat().st_size:
        require_checkpoint(path)


def _checksums(files: list[CorpusFile], key: str) -> list[str]:
    return [str(file.get(key, file["sha256"])) for file in files]


def _identity(config: Config, origin: Origin, checksum: str = "digest") -> dict[str, Any]:
    """All that defines the objective. Files count by their text, not by their names."""
    features = config.features.as_json()
    del features["encoding"]
    return {
        "corpus": _checksums(origin.files, checksum),
        "dev": _checksums(origin.dev_files, checksum),
        **features,
        "model_type": config.model_type,
        "l2": config.l2,
        "l1": config.l1,
    }


class Checkpoints:
    def __init__(
        self,
        config: Config,
        origin: Origin,
        optimiser: Lbfgs,
        monitor: Monitor,
        partition: Partition,
    ) -> None:
        assert config.checkpoint
        self._path, self._comm = config.checkpoint, partition.comm
        self._identity = _identity(config, origin)
        self._identity_by_sha256 = _identity(config, origin, "sha256")  # As in format version 1.
        self._optimiser, self._monitor = optimiser, monitor
        self._gatherer = Gatherer(partition, config.schema.templates)
        self.last_saved = monotonic()

    def save(self) -> None:
        header = {
            "identity": self._identity,
            "history": self._monitor.history,
            "kept_iteration": self._monitor.kept_iteration,
            "optimiser": self._optimiser.numbers(),
        }
        pieces = self._pieces(self._gatherer.gather)
        write = partial(write_checkpoint, self._path, header, self._gatherer.size, pieces)
        through_root(self._comm, pieces, write)
        self.last_saved = monotonic()

    def restore(self) -> bool:
        """False if there is no checkpoint yet."""
        header = self._comm.from_root(self._matching_header)
        if header is None:
            return False
        pieces = self._pieces(self._gatherer.scatter)
        read = partial(read_vectors, self._path, self._gatherer.size, pieces)
        through_root(self._comm, pieces, read)
        self._optimiser.set_numbers(header["optimiser"])
        self._monitor.history = {name: header["history"][name] for name in self._monitor.history}
        self._monitor.kept_iteration = header["kept_iteration"]
        _log.info("Resuming from %s after iteration %d.", self._path, self._monitor.iterations)
        return True

    def _matching_header(self) -> dict[str, Any] | None:
        if not Path(self._path).exists():
            return None
        header = read_header(self._path)
        theirs, ours, ours_by_sha256 = (
            each | {"templates": without_tol(each["templates"])}
            for each in (header["identity"], self._identity, self._identity_by_sha256)
        )
        for name in ours | theirs:
            if theirs.get(name) not in (ours.get(name), ours_by_sha256.get(name)):
                what = _DIFFERENCES.get(name, f"other settings ({flag(name)})")
                raise InputError(
                    f"the checkpoint {self._path} is from {what}: repeat the command that wrote it,"
                    " or leave out --resume to start again"
                )
        return header

    def _pieces(self, move: Callable[[F32], Iterator[F32]]) -> Iterator[tuple[str, F32]]:
        return ((name, piece) for name, vector in self._vectors() for piece in move(vector))

    def _vectors(self) -> Iterator[tuple[str, F32]]:
        yield from self._optimiser.vectors()
        if self._monitor.best_x is not None:
            yield "best_x", self._monitor.best_x
