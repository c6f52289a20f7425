"""Templates, and how they group into tables."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import I64, I64x2, bounds_of

LONGEST_STRIP = 5  # `scoring` has a case for each length.


class Atom(NamedTuple):
    column: str
    offset: int


@dataclass(frozen=True)
class Template:
    atoms: tuple[Atom, ...]  # Sorted.
    penalty: float = 1.0  # Multiplies l2.

    @property
    def name(self) -> str:
        return " ".join(
            f"{column}[{','.join(str(atom.offset) for atom in atoms)}]"
            for column, atoms in groupby(self.atoms, lambda atom: atom.column)
        )

    @property
    def shift(self) -> int:
        return min(atom.offset for atom in self.atoms)

    @property
    def shape(self) -> tuple[Atom, ...]:
        return tuple(Atom(column, offset - self.shift) for column, offset in self.atoms)


class Table(NamedTuple):
    """Templates of one shape, by falling shift. The k-th owns the k-th cell of each row."""

    shape: tuple[Atom, ...]
    templates: tuple[Template, ...]


class Plan(NamedTuple):
    """A template set as kernels read it."""

    atoms: I64x2  # (column, offset) of every table's shape, table after table
    atom_bounds: I64
    # A strip is neighbouring cells of a row that serve neighbouring positions, as do those of
    # char[1], char[0] and char[-1]. Each is (table, lowest shift, first cell, number of cells).
    strips: I64x2
    radius: int


@dataclass(frozen=True)
class TemplateSet:
    """What a template file holds: templates, and the training settings that suit them."""

    templates: tuple[Template, ...]
    l2: float = 0.3
    margin: float = 0.0
    tol: float = 6e-4
    temperature: float = 0.0  # 0 leaves it to the trainer.
    transitions: str = "legal"

    @cached_property
    def tables(self) -> list[Table]:
        by_shape: dict[tuple[Atom, ...], list[Template]] = {}
        for template in self.templates:
            by_shape.setdefault(template.shape, []).append(template)
        tables = [
            Table(shape, tuple(sorted(templates, key=lambda each: -each.shift)))
            for shape, templates in by_shape.items()
        ]
        # Four cells of four tags fill a cache line. Such tables go first, so as to start on one.
        # Files have an order of their own, so this one is free to change.
        return sorted(tables, key=lambda table: len(table.templates) % 4 != 0)

    @cached_property
    def columns(self) -> list[str]:
        return sorted({atom.column for template in self.templates for atom in template.atoms})

    @cached_property
    def radius(self) -> int:
        """How far any template looks. At least 1, so that padding marks every sentence's end."""
        return max(1, *(abs(atom.offset) for each in self.templates for atom in each.atoms))

    def plan(self, columns: Sequence[str]) -> Plan:
        atoms = [
            (columns.index(atom.column), atom.offset)
            for table in self.tables
            for atom in table.shape
        ]
        strips = [
            (number, *strip) for number, table in enumerate(self.tables) for strip in _strips(table)
        ]
        widths = np.array([len(table.shape) for table in self.tables])
        return Plan(np.array(atoms), bounds_of(widths), np.array(strips), self.radius)


def _strips(table: Table) -> Iterator[tuple[int, int, int]]:
    shifts = [template.shift for template in table.templates]
    for _, group in groupby(range(len(shifts)), lambda cell: cell + shifts[cell]):
        neighbours = list(group)
        for first in range(0, len(neighbours), LONGEST_STRIP):
            cells = neighbours[first : first + LONGEST_STRIP]
            yield shifts[cells[-1]], cells[0], len(cells)
