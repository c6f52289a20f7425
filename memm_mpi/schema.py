"""Everything, apart from weights, that decides what features and labels a sentence has."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from memm_mpi.arrays import U32x2
from memm_mpi.corpus.labels import LabelSet
from memm_mpi.corpus.shard import Piece, Sentences
from memm_mpi.errors import InputError
from memm_mpi.features.columns import Columns
from memm_mpi.features.padding import PAD
from memm_mpi.features.templates import Plan, Table, TemplateSet
from memm_mpi.tasks import Task


@dataclass(frozen=True)
class Schema:
    task: Task
    columns: Columns
    templates: TemplateSet
    labels: LabelSet

    @property
    def tags(self) -> tuple[str, ...]:
        return self.labels.names

    @property
    def format_version(self) -> int:
        return self.columns.format_version(self.templates.columns)

    @cached_property
    def plan(self) -> Plan:
        return self.templates.plan(self.columns.derived(self.templates.columns))

    def derive(self, sentences: Sentences) -> U32x2:
        """(column, padded position), as `plan` numbers the columns."""
        derive = self.columns.deriver(self.templates.columns, self.plan.radius)
        return derive(Piece(sentences, np.arange(len(sentences.lengths))))

    def require_task(self, name: str) -> None:
        if self.task.name != name:
            raise InputError(f"this model {self.task.use}")

    def value_text(self, table: Table, value: list[int]) -> str:
        """A row's value as a person would write it."""
        columns = [atom.column for atom in table.shape]
        parts = (
            "<pad>" if symbol == PAD else self.columns.symbol_text(column, symbol)
            for column, symbol in zip(columns, value, strict=True)
        )
        return ("" if set(columns) == {"char"} else "|").join(parts)
