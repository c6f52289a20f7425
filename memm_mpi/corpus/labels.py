"""A set of labels, each with its place in a span and that span's type."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from memm_mpi.arrays import I64, Array
from memm_mpi.corpus.schemes import OUTSIDE, ChunkTag, split_tags

# Stands for a tag's number where the tag is not known. If bit y is added, it is known not to be y.
UNKNOWN = 0x8000


class Spans(NamedTuple):
    """Words, chunks or entities, in order."""

    starts: I64
    stops: I64
    types: I64  # Indices into the label set's `types`.

    def are_among(self, others: "Spans") -> Array:
        if not len(others.starts):
            return np.zeros(len(self.starts), bool)
        nearest = np.searchsorted(others.starts, self.starts).clip(max=len(others.starts) - 1)
        return np.all(
            [mine == theirs[nearest] for mine, theirs in zip(self, others, strict=True)], 0
        )


@dataclass(frozen=True)
class LabelSet:
    """A path is an array of indices into `names`. A higher number in it parts two sentences."""

    names: tuple[str, ...]

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def _parts(self) -> list[ChunkTag]:
        parts = split_tags(self.names)
        return [*(parts.get(name, OUTSIDE) for name in self.names), OUTSIDE]

    @cached_property
    def types(self) -> list[str]:
        return sorted({part.kind for part in self._parts})

    def has_role(self, roles: str) -> Array:
        """For each label, whether it is one of these: B, I, E, S or O."""
        return np.array([part.role in roles for part in self._parts[:-1]], bool)

    @cached_property
    def span_types(self) -> I64:
        """For each label, the index in `types` of the span that it is in, or -1."""
        types = [self.types.index(part.kind) for part in self._parts[:-1]]
        return np.where(self.has_role("O"), -1, np.array(types, np.int64))

    @cached_property
    def joins(self) -> Array:
        """By (previous, next) label: whether the two are in one span."""
        same_type = self.span_types[:, None] == self.span_types
        return self.has_role("BI")[:, None] & self.has_role("IE") & same_type

    def spans(self, path: Array) -> Spans:
        """As in conlleval, a label that cannot continue the span before it opens a new one."""

        def along(by_label: Array) -> Array:
            return np.append(by_label, by_label.dtype.type(0)).take(path, mode="clip")

        types = along(self.span_types)
        is_inside, goes_on, goes_back = (along(self.has_role(r)) for r in ("BIES", "BI", "IE"))
        is_joined = goes_on[:-1] & goes_back[1:] & (types[:-1] == types[1:])
        starts = np.flatnonzero(is_inside & np.append(True, ~is_joined))
        stops = np.flatnonzero(is_inside & np.append(~is_joined, True)) + 1
        return Spans(starts, stops, types[starts])
