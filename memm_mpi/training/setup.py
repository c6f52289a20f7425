"""From a dataset to the objective, with its weights laid out over the ranks."""

import numpy as np

from memm_mpi.arrays import I64x2
from memm_mpi.dataset import Dataset
from memm_mpi.errors import InputError
from memm_mpi.features.examples import count_transitions
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.parallel.resources import require_memory
from memm_mpi.threads import Threads
from memm_mpi.training.clock import Clock
from memm_mpi.training.config import Config
from memm_mpi.training.initial_model import InitialModel
from memm_mpi.training.objective.losses import LOSSES
from memm_mpi.training.objective.objective import Objective
from memm_mpi.training.objective.padded_rows import padded_size
from memm_mpi.training.optimise.lbfgs import BYTES_PER_WEIGHT
from memm_mpi.training.parameters.local_features import LocalFeatures
from memm_mpi.training.parameters.parameters import Parameters
from memm_mpi.training.parameters.partition import Partition, RootPartition, ShardedPartition
from memm_mpi.training.transitions import free_transitions


def set_up(
    config: Config,
    dataset: Dataset,
    init: InitialModel | None,
    comm: Communicator,
    threads: Threads,
    clock: Clock,
) -> tuple[Objective, I64x2]:
    """Also returns the counts of transitions, in the whole corpus and that of `init`."""
    tags, is_sharded = len(dataset.schema.tags), config.partition == "sharded"
    seen = count_transitions(dataset.train.pieces, tags)
    counts = comm.allreduce(seen.reshape(-1).astype(float)).reshape(seen.shape).astype(np.int64)
    old = init.transitions if init else None
    free = free_transitions(dataset.schema, config.features, counts, old)
    counts += old.counts if old else 0

    learns_transitions = LOSSES[config.model_type].learns_transitions
    local = LocalFeatures(dataset, init, seen if learns_transitions else None, comm)
    kind = ShardedPartition if is_sharded and comm.size > 1 else RootPartition
    partition = kind(local.rows, local.widths, tags, config.features.min_count, comm)
    if not comm.allreduce(np.array([sum(map(len, partition.owned_rows))], float))[0]:
        raise InputError("no feature is common enough: lower --min-count")
    _require_room(partition, threads, is_sharded)
    parameters = Parameters(local, partition, free, clock)
    return Objective(config, dataset, parameters, threads, clock), counts


def _require_room(partition: Partition, threads: Threads, is_sharded: bool) -> None:
    owned, held = partition.owned.stop - partition.owned.start, partition.layout.size
    weights_and_gradients = 4 * held * (1 + threads.count)
    if partition.layout.is_sparse:  # The threads then work on padded copies, which have indices.
        weights_and_gradients = 12 * held + padded_size(partition.layout) * (6 + 4 * threads.count)
    regulariser_and_optimiser = owned * (4 + BYTES_PER_WEIGHT)
    spread = "more hosts" if is_sharded else "--partition sharded over several hosts"
    advice = f"Raise --min-count, or use fewer --threads or {spread}."
    needed = weights_and_gradients + regulariser_and_optimiser
    require_memory(partition.comm, needed, "training", advice)
