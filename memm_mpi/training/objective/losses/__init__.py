"""The losses: a module for each model type, which exports its `LOSS`."""

from importlib import import_module

from memm_mpi.registry import MODEL_TYPES
from memm_mpi.training.objective.losses.loss import Loss

LOSSES: dict[str, Loss] = {name: import_module(f"{__name__}.{name}").LOSS for name in MODEL_TYPES}
