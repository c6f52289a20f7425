"""The distributed objective, as a function of the weights that this rank owns.

    f(x) = -Σ log p(y | sentence; base + x) + ½ Σ penalty · x²

`base` is zero, or the weights of the model being fine-tuned.
"""

import numpy as np

from memm_mpi.arrays import F64
from memm_mpi.features.examples import Examples
from memm_mpi.threads import Threads
from memm_mpi.training.clock import Clock
from memm_mpi.training.config import Config
from memm_mpi.training.objective.likelihood import COMMON, Likelihood
from memm_mpi.training.objective.losses import LOSSES
from memm_mpi.training.objective.regulariser import Regulariser
from memm_mpi.training.parameters.parameters import Parameters


class Objective:
    def __init__(
        self,
        config: Config,
        examples: Examples,
        parameters: Parameters,
        threads: Threads,
        clock: Clock,
    ) -> None:
        self.parameters, self._clock = parameters, clock
        schema, partition = config.schema, parameters.partition
        self.comm = partition.comm

        factors = [[each.penalty for each in table.templates] for table in schema.templates.tables]
        factors.append([LOSSES[config.model_type].transition_penalty])
        self.regulariser = Regulariser(partition, config.l2, factors, threads)

        common = parameters.weights_seen(examples, COMMON)
        self._likelihood = Likelihood(
            parameters.place(examples, threads),
            schema.plan,
            partition.layout,
            parameters.gradient,
            common,
            config.model_type,
            schema.templates.margin,
            threads,
        )

    def evaluate(self) -> float:
        """f(x), the same on every rank. Also fills the gradient of the owned weights."""
        parameters = self.parameters
        parameters.update_ghosts()
        with self._clock.phase("optimiser"):
            penalty = self.regulariser.start_gradient(parameters.x, parameters.owned_gradient)
            parameters.clear_ghost_gradient()
        with self._clock.phase("objective"):
            transitions = parameters.transitions()
            loss, of_transitions = self._likelihood.add_gradient(parameters.weights, transitions)
            parameters.add_transition_gradient(of_transitions)
        (value,) = self.allreduce(np.array([penalty + loss]))
        parameters.sum_gradient()
        return float(value)

    def allreduce(self, numbers: F64) -> F64:
        # A few numbers cost nothing to send. The time is the wait for the slowest rank.
        with self._clock.phase("waiting"):
            return self.comm.allreduce(numbers)
