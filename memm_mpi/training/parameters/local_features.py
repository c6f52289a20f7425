"""The rows that one rank needs weights for, and where those weights start."""

import numpy as np

from memm_mpi.arrays import F32, Array, I64x2
from memm_mpi.dataset import Dataset
from memm_mpi.features.examples import observe_pairs
from memm_mpi.features.rows import Rows, from_full, join_rows, merge_rows, new_rows
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.training.initial_model import InitialModel
from memm_mpi.training.parameters.attribute_sums import frequent_pairs
from memm_mpi.training.warm_start import WarmStart


class LocalFeatures:
    """`rows` has an entry for each table and then, if transitions are learned, one for them."""

    def __init__(
        self,
        dataset: Dataset,
        init: InitialModel | None,
        transitions: I64x2 | None,
        comm: Communicator,
    ) -> None:
        self._dataset, self._tags = dataset, len(dataset.schema.tags)
        self._is_sparse = dataset.options.is_sparse
        self._warm_start = WarmStart(init, dataset.schema) if init else None
        tables = dataset.schema.templates.tables
        self._observed = self._pairs_with_weights(comm) if self._is_sparse else []
        self.rows = [self._table_rows(number) for number in range(len(tables))]
        self.widths = [len(table.templates) for table in tables]
        self.has_transitions = transitions is not None
        if transitions is not None:
            self.rows.append(self._transition_rows(transitions))
            self.widths.append(1)

    def _pairs_with_weights(self, comm: Communicator) -> list[Array]:
        dataset, options = self._dataset, self._dataset.options
        observed = observe_pairs(dataset.train, dataset.schema.templates.tables, self._tags)
        if options.min_freq is None:
            return observed
        symbols = dataset.train.rows[0]["value"][:, 0]
        frequent = frequent_pairs(dataset, options.min_freq, comm)[symbols]
        return [frequent if options.pairs == "all" else frequent & observed[0]]

    def _table_rows(self, number: int) -> Rows:
        train, dev = self._dataset.train, self._dataset.dev
        rows = train.rows[number]
        if self._is_sparse:
            rows = new_rows(rows["value"], rows["count"], self._observed[number])
        if dev:
            # Held-out text reads the weights of other ranks' rows, but gives rise to none.
            values = dev.rows[number]["value"]
            unobserved = np.zeros((len(values), rows["observed"].shape[1]), np.uint8)
            rows = merge_rows(join_rows([rows, new_rows(values, 0, unobserved)]))[0]
        if self._warm_start:
            rows["pinned"], old_weights = self._warm_start.weights_of(number, rows)
            if self._is_sparse:
                rows["observed"] |= np.packbits(old_weights != 0, axis=1)
        return rows

    def _transition_rows(self, counts: I64x2) -> Rows:
        """A row for each previous tag, with a weight for every next one."""
        pairs: Array = np.ones((len(counts), self._tags * self._is_sparse), bool)
        previous = np.arange(len(counts), dtype=np.uint32)[:, None]
        rows = new_rows(previous, counts.sum(axis=1), np.packbits(pairs, axis=1))
        rows["pinned"] = True
        return rows

    def initial_weights(self, owned: list[Rows]) -> F32 | None:
        """Those of the model being fine-tuned, if there is one."""
        if self._warm_start is None:
            return None
        return np.concatenate(
            [
                from_full(rows, self._warm_start.weights_of(number, rows)[1])
                for number, rows in enumerate(owned)
            ]
        )
