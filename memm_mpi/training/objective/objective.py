"""The distributed objective, as a function of the weights that this rank owns.

    f(x) = -Σ log p(y | sentence; base + x) + ½ Σ penalty · x²

`base` is zero, or the weights of the model being fine-tuned. Each weight's penalty is added by
its owner, and so exactly once.
"""

import numpy as np

from memm_mpi.arrays import F32, F64, I64, U32, Array, F32x2, aligned_zeros, expand_runs
from memm_mpi.errors import InputError
from memm_mpi.features.dataset import Dataset
from memm_mpi.features.examples import Examples
from memm_mpi.features.rows import Rows, from_full, row_sizes
from memm_mpi.kernels import kernel
from memm_mpi.model import Model
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.parallel.resources import require_memory
from memm_mpi.threads import Threads
from memm_mpi.training.clock import Clock
from memm_mpi.training.objective.likelihood import COMMON, Likelihood, Positions, count_transitions
from memm_mpi.training.optimise.lbfgs import BYTES_PER_WEIGHT
from memm_mpi.training.parameters.local_features import LocalFeatures
from memm_mpi.training.parameters.partition import RootPartition, ShardedPartition

# A MEMM learns from previous tags that are always right, and would lean on them too hard.
_MEMM_TRANSITION_PENALTY = 30


class Problem:
    def __init__(
        self,
        dataset: Dataset,
        init: Model | None,
        model_type: str,
        l2: float,
        sharded: bool,
        comm: Communicator,
        threads: Threads,
        clock: Clock,
    ) -> None:
        """The dataset is used up: its row numbers turn into cells where they lie."""
        self.schema, self.model_type = dataset.schema, model_type
        self.unseen_tags = dataset.unseen_tags
        self._comm, self._threads, self._clock = comm, threads, clock
        tags = len(self.schema.tags)
        seen = count_transitions(dataset.train.tags, tags)
        self.transition_counts = comm.allreduce(seen.reshape(-1).astype(float)).reshape(seen.shape)

        claims = LocalFeatures(dataset, init, None if model_type == "factored" else seen)
        kind = ShardedPartition if sharded and comm.size > 1 else RootPartition
        self.partition = kind(claims.rows, claims.widths, tags, dataset.options["min_count"], comm)
        layout, owned = self.partition.layout, self.partition.owned
        if not comm.allreduce(np.array([sum(map(len, self.partition.owned_rows))], float))[0]:
            raise InputError("no feature is common enough: lower --min-count")
        self._require_room(sharded)

        self.weights, self._gradient = aligned_zeros(layout.size), aligned_zeros(layout.size)
        self.gradient = self._gradient[owned]
        self._base = claims.initial_weights(self.partition.owned_rows)
        self.x = self.weights[owned] if self._base is None else np.zeros_like(self._base)
        self._penalty, self.scale = self._penalty_and_scale(l2)

        self._transition_at = np.zeros((0, tags), np.int64)
        if model_type != "factored":
            cells = self.partition.cells_of(len(claims.rows) - 1, claims.rows[-1]["key"])
            self._transition_at = layout.offsets(cells.astype(np.int64))[:, None] + np.arange(tags)
        common = self._common_weights(dataset.train)
        self.dev = self._place(dataset.dev) if dataset.dev else None
        self._likelihood = Likelihood(
            self._place(dataset.train),
            self.schema.plan,
            layout,
            self._gradient,
            common,
            model_type,
            self.schema.templates.margin,
            threads,
        )

    def evaluate(self) -> float:
        """f(x), the same on every rank. Also fills `gradient`."""
        self.update_ghosts()
        with self._clock.phase("optimiser"):
            value = sum(self._threads.map(self._penalise, self._threads.ranges(len(self.x))))
            self._gradient[: self.partition.owned.start] = 0
            self._gradient[self.partition.owned.stop :] = 0
        with self._clock.phase("objective"):
            loss, of_transitions = self._likelihood.add_gradient(self.weights, self.transitions())
            if len(self._transition_at):
                self._gradient[self._transition_at] += of_transitions
        value = self.allreduce(np.array([value + loss]))[0]
        with self._clock.phase("communication"):
            self.partition.sum_gradient(self._gradient)
        return float(value)

    def update_ghosts(self) -> None:
        if self._base is not None:
            np.add(self._base, self.x, out=self.weights[self.partition.owned])
        with self._clock.phase("waiting"):
            self._comm.barrier()
        with self._clock.phase("communication"):
            self.partition.update_ghosts(self.weights)

    def allreduce(self, numbers: F64) -> F64:
        # A few numbers cost nothing to send. The time is the wait for the slowest rank.
        with self._clock.phase("waiting"):
            return self._comm.allreduce(numbers)

    def transitions(self) -> F32x2:
        """The learned weights by (previous, next) tag. Empty for the factored model."""
        return self.weights[self._transition_at]

    def _penalise(self, span: tuple[int, int]) -> float:
        part = slice(*span)
        return _penalise(self.x[part], self._penalty[part], self.gradient[part])

    def _penalty_and_scale(self, l2: float) -> tuple[F32, F32]:
        """Each weight's penalty, and the root of a guess at its entry in the inverse Hessian.

        Feature counts are Zipfian, and so is the curvature. Without this guess L-BFGS needs many
        times the iterations.
        """
        tags, (penalties, scales) = len(self.schema.tags), np.empty((2, len(self.x)), np.float32)
        factors = [
            [each.penalty for each in table.templates] for table in self.schema.templates.tables
        ]
        factors.append([_MEMM_TRANSITION_PENALTY if self.model_type == "memm" else 1])
        spans, first = self.partition.layout.spans, self.partition.owned.start

        def fill(table: int) -> None:
            rows = self.partition.owned_rows[table]
            span = slice(spans[table].start - first, spans[table].stop - first)
            by_cell = l2 * np.array(factors[table], np.float32)
            by_row = (
                by_cell.mean() + 0.1 * np.maximum(rows["count"], 1).astype(np.float32)
            ) ** -0.3
            by_pair = np.repeat(by_cell, tags)
            penalties[span] = from_full(rows, np.broadcast_to(by_pair, (len(rows), len(by_pair))))
            scales[span] = np.repeat(by_row, row_sizes(rows, len(by_pair)))

        self._threads.map(fill, range(len(self.partition.widths)))
        return penalties, scales

    def _common_weights(self, examples: Examples) -> I64:
        def of_table(table: int, rows: Rows) -> Array:
            cells = self.partition.cells_of(table, rows["key"][rows["count"] >= COMMON])
            cells = cells[cells != 0].astype(np.int64)
            starts, stops = map(
                self.partition.layout.offsets, (cells, cells + self.partition.widths[table])
            )
            return expand_runs(starts, stops - starts)

        return np.concatenate([of_table(*item) for item in enumerate(examples.rows)])

    def _place(self, examples: Examples) -> Positions:
        def place(table: int) -> None:
            cells = self.partition.cells_of(table, examples.rows[table]["key"])
            _translate(examples.row_numbers[table], np.append(np.uint32(0), cells))

        self._threads.map(place, range(len(examples.rows)))
        examples.rows.clear()
        return Positions(examples.row_numbers, examples.tags, examples.lengths)

    def _require_room(self, sharded: bool) -> None:
        owned, held = self.partition.owned, self.partition.layout.size
        needed = 4 * held * (1 + self._threads.count) + (owned.stop - owned.start) * (
            8 + BYTES_PER_WEIGHT
        )
        spread = "more hosts" if sharded else "--partition sharded over several hosts"
        advice = f"Raise --min-count, or use fewer --threads or {spread}."
        require_memory(self._comm, needed, "training", advice)


@kernel
def _penalise(x: F32, penalty: F32, gradient: F32) -> float:
    """Start the gradient as that of the penalty, which saves a pass to clear it."""
    value = 0.0
    for i in range(len(x)):
        gradient[i] = penalty[i] * x[i]
        value += gradient[i] * x[i]
    return value / 2


@kernel
def _translate(numbers: U32, meanings: U32) -> None:
    for i in range(len(numbers)):
        numbers[i] = meanings[numbers[i]]
