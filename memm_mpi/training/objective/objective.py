"""The distributed objective, as a function of the weights that this rank owns.

    f(x) = -Σ log p(y | sentence; base + x) + ½ Σ penalty · x²

`base` is zero, or the weights of the model being fine-tuned.
"""

import numpy as np

from memm_mpi.arrays import F64
from memm_mpi.dataset import Dataset
from memm_mpi.threads import Threads
from memm_mpi.training.clock import Clock
from memm_mpi.training.config import Config
from memm_mpi.training.objective.anchoring import anchoring_of
from memm_mpi.training.objective.common_sums import COMMON
from memm_mpi.training.objective.likelihood import Likelihood
from memm_mpi.training.objective.losses import LOSSES
from memm_mpi.training.objective.regulariser import Regulariser
from memm_mpi.training.parameters.attribute_sums import measure_amounts
from memm_mpi.training.parameters.parameters import Parameters


class Objective:
    def __init__(
        self,
        config: Config,
        dataset: Dataset,
        parameters: Parameters,
        threads: Threads,
        clock: Clock,
    ) -> None:
        self.parameters, self._clock = parameters, clock
        schema, partition = config.schema, parameters.partition
        self.comm, examples, origin = partition.comm, dataset.train, dataset.origin

        factors = [[each.penalty for each in table.templates] for table in schema.templates.tables]
        anchoring = anchoring_of(examples, origin, self.comm) if config.features.init else 0.0
        # Transitions are counted only between known tags, so give each row an even share.
        stiffness = 1 + anchoring * origin.tokens / len(schema.tags)
        factors.append([LOSSES[config.model_type].transition_penalty * stiffness])
        by_table = [anchoring] * len(schema.templates.tables) + [0.0]
        self.regulariser = Regulariser(partition, config.l2, factors, by_table, threads)
        if schema.columns.has_bags:
            self.regulariser.scale_by_amounts(measure_amounts(dataset, self.comm))

        common = parameters.weights_seen(examples, COMMON)
        self._likelihood = Likelihood(
            parameters.place(examples, threads),
            schema,
            partition.layout,
            parameters.gradient,
            origin,
            common,
            config.model_type,
            threads,
        )

    def evaluate(self) -> float:
        """f(x), the same on every rank. Also fills the gradient of the owned weights."""
        parameters = self.parameters
        parameters.update_ghosts()
        with self._clock.phase("optimiser"):
            penalty = self.regulariser.start_gradient(parameters.x, parameters.owned_gradient)
        loss = self._add_likelihood(None)
        (value,) = self.allreduce(np.array([penalty + loss]))
        parameters.sum_gradient()
        return float(value)

    def add_batch_gradient(self, batch: int) -> None:
        """Add the gradient of one batch's loss, with no penalty, to that of the owned weights."""
        self.parameters.update_ghosts()
        self._add_likelihood(batch)
        with self._clock.phase("waiting"):
            self.comm.barrier()
        self.parameters.sum_gradient()

    def _add_likelihood(self, batch: int | None) -> float:
        parameters = self.parameters
        with self._clock.phase("optimiser"):
            parameters.clear_ghost_gradient()
        with self._clock.phase("objective"):
            weights, transitions = parameters.weights, parameters.transitions()
            loss, of_transitions = self._likelihood.add_gradient(weights, transitions, batch)
            parameters.add_transition_gradient(of_transitions)
        return loss

    def allreduce(self, numbers: F64) -> F64:
        # A few numbers cost nothing to send. The time is the wait for the slowest rank.
        with self._clock.phase("waiting"):
            return self.comm.allreduce(numbers)
