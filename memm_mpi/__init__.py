"""Maximum-entropy Markov models trained over MPI, for word segmentation and tagging."""

from importlib import import_module
from typing import TYPE_CHECKING

from memm_mpi.errors import FileFormatError, InputError, MemmError

__version__ = "0.1.0"
__all__ = [
    "FileFormatError",
    "InputError",
    "MemmError",
    "Model",
    "Progress",
    "Segmenter",
    "Tagger",
    "adapt",
    "train",
]

if TYPE_CHECKING:
    from memm_mpi.adaptation.api import adapt
    from memm_mpi.decoding.segmenter import Segmenter
    from memm_mpi.decoding.tagger import Tagger
    from memm_mpi.model import Model
    from memm_mpi.training.api import train
    from memm_mpi.training.optimise.stopping import Progress
else:
    # Imported on first use, so that a program that only segments never loads the trainer.
    _HOMES = {
        "Model": "model",
        "Progress": "training.optimise.stopping",
        "Segmenter": "decoding.segmenter",
        "Tagger": "decoding.tagger",
        "adapt": "adaptation.api",
        "train": "training.api",
    }

    def __getattr__(name):
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)

    def __dir__():
        return [*__all__, "__version__"]
