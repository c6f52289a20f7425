"""All that differs between one kind of job and another."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from memm_mpi.corpus import FORMATS, Block
from memm_mpi.corpus.shard import Sentences
from memm_mpi.errors import InputError
from memm_mpi.features.columns import Columns
from memm_mpi.features.templates import TemplateSet


@dataclass(frozen=True, repr=False)
class Task:
    name: str
    unit: str  # What a sentence is made of.
    use: str  # What its models are for, as an error would tell someone who mistook one.
    sample: str | None  # The bundled corpus.

    # From input to sentences.
    format: str | None  # That of its files, if it knows only one.
    needs_tags: bool  # Whether a corpus must give more than its words.
    parse: Callable[[Block], Sentences]
    from_memory: Callable[[Iterable[Any]], Sentences]
    join: Callable[[Iterable[Any]], Sentences]

    # From sentences to a model.
    columns: type[Columns]
    labels: tuple[str, ...]  # Empty if they are whichever the corpus has.
    default_templates: Callable[[Columns], TemplateSet]
    default_model_type: str
    #: By model type: the temperature with no margin, and what each unit of margin adds.
    temperatures: Mapping[str, tuple[float, float]]

    # Scoring.
    scorer: Callable[[set[str] | None], Any]  # Given the vocabulary that defines OOV.
    score_file: Callable[..., list[str]]

    def temperature(self, templates: TemplateSet, model_type: str) -> float:
        """What makes a model's probabilities mean what they say."""
        base, per_margin = self.temperatures.get(model_type, (1.0, 0.0))
        return templates.temperature or base + per_margin * templates.margin

    def format_of_files(self, asked: str | None) -> str | None:
        """Given `--format`. None leaves it to be detected."""
        if self.format and asked not in (None, self.format):
            raise InputError(f"--task {self.name} reads only --format {self.format}, not {asked}")
        if asked and not self.format and FORMATS[asked].parse_attributed:
            raise InputError(
                f"--format {asked} has attributes, and no text: it is only for --task attributes"
            )
        return asked or self.format

    def __reduce__(self) -> tuple[Any, ...]:
        return _named, (self.name,)


def _named(name: str) -> Task:
    return import_module(f"{__package__}.{name}").TASK
