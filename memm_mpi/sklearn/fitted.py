"""A trained model, as sklearn-crfsuite shows one. Each view is made on first use."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from memm_mpi.corpus.attributed import in_sentence
from memm_mpi.corpus.items import Item
from memm_mpi.decoding.tagger import Tagger
from memm_mpi.errors import InputError
from memm_mpi.features.attribute_columns import COLUMN
from memm_mpi.inspection.features import all_weights
from memm_mpi.model import Model

Weights = dict[tuple[str, str], float]
Marginals = list[dict[str, float]]

_CLASSES = "classes"  # In the training log, since a model's own tags are sorted.


def with_classes(model: Model, classes: list[str]) -> Model:
    return replace(model, training=model.training | {_CLASSES: classes})


@dataclass(frozen=True)
class Fitted:
    model: Model

    @cached_property
    def tagger(self) -> Tagger:
        return Tagger(self.model)

    @cached_property
    def classes(self) -> Sequence[str]:
        tags, logged = self.model.schema.tags, self.model.training.get(_CLASSES)
        is_usable = isinstance(logged, list) and sorted(logged, key=str) == sorted(tags)
        return logged if logged and is_usable else tags

    @cached_property
    def state_features(self) -> Weights:
        weights = (each for each in all_weights(self.model) if each.template.startswith(COLUMN))
        return {(each.value, each.tag): each.weight for each in weights}

    @cached_property
    def transition_features(self) -> Weights:
        tags, scores = self.model.schema.tags, self.model.transitions.scores[:-1]
        return {
            (tags[previous], tags[tag]): scores[previous, tag].item()
            for previous, tag in zip(*scores.nonzero(), strict=True)
        }

    @cached_property
    def attributes(self) -> list[str]:
        return [*dict.fromkeys(attribute for attribute, _ in self.state_features)]

    def marginals(self, items: Sequence[Item]) -> Marginals:
        return [{tag: row[tag] for tag in self.classes} for row in self.tagger.marginals(items)]

    def marginals_of_each(self, sentences: Iterable[Sequence[Item]]) -> list[Marginals]:
        found = []
        for number, items in enumerate(sentences, 1):
            try:
                found.append(self.marginals(items))
            except InputError as error:
                raise in_sentence(number, error) from None
        return found

    def to_bytes(self) -> bytes:
        with _temporary_path() as path:
            self.model.save(path)
            return path.read_bytes()

    @classmethod
    def from_bytes(cls, file: bytes) -> Self:
        with _temporary_path() as path:
            path.write_bytes(file)
            return cls(Model.load(path))


@contextmanager
def _temporary_path() -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        yield Path(folder, "model.h5")
