"""Every training option with its default and help. `train()` and the commands both use these."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, NamedTuple

from memm_mpi import limits, registry
from memm_mpi.errors import InputError

File = str | os.PathLike[str]


class Option(NamedTuple):
    kind: type | tuple[str, ...]  # A type, or the choices.
    help: str
    metavar: str | None = None
    lowest: float = 0
    highest: float = math.inf
    shapes_features: bool = False


def _option(default: Any, *declaration: Any, **rest: Any) -> Any:
    return field(default=default, metadata={"option": Option(*declaration, **rest)})


def _feature_option(default: Any, *declaration: Any, **rest: Any) -> Any:
    return _option(default, *declaration, **rest, shapes_features=True)


@dataclass(frozen=True)
class Settings:
    """None leaves the choice to the feature store, the `init` model, the templates or the task."""

    task: str | None = _feature_option(
        None,
        (*registry.TASKS, "pos"),
        "Cut text into words (the default), tag tokens by templates or by ready-made attributes,"
        " or cut and tag words.",
    )
    templates: File | None = _feature_option(
        None, str, "A template file, ours or CRF++'s, or a preset: default, classic or pos.", "FILE"
    )
    lexicon: Sequence[File] = _feature_option(
        (), list, "An outside word list to use as features. May be repeated.", "FILE"
    )
    fold_traditional: bool = _feature_option(
        False, bool, "Read Traditional Chinese as Simplified, so that one model serves both."
    )
    min_count: int | None = _feature_option(
        None, int, "Drop features seen fewer than N times.", "N", lowest=1, highest=1e12
    )
    pairs: str | None = _feature_option(
        None,
        ("all", "observed"),
        "Which (value, tag) pairs get a weight. By default all, up to 8 tags or on few characters.",
    )
    min_freq: float | None = _feature_option(
        None,
        float,
        "Of attributes: drop each (attribute, tag) and (tag, tag) whose values sum to under X.",
        "X",
        lowest=-1e30,
        highest=1e30,
    )
    all_transitions: bool = _feature_option(
        False, bool, "Of attributes: give a weight even to pairs of tags that never occur."
    )
    format: str | None = _feature_option(
        None,
        registry.FORMATS,
        "The corpus's format. By default it is told from the opening lines.",
    )
    encoding: str | None = _feature_option(
        None, str, "The corpus's encoding. By default UTF-8.", "NAME"
    )
    dev: File | None = _feature_option(
        None, str, "Score this corpus as training goes, stop when it stalls, keep the best.", "FILE"
    )
    dev_fraction: float | None = _feature_option(
        None, float, "Hold out this share of the corpus to serve as --dev.", "X", highest=0.9
    )
    init: File | None = _feature_option(
        None, str, "Fine-tune this model: the penalty pulls toward its weights.", "MODEL"
    )
    model_type: str | None = _option(
        None, registry.MODEL_TYPES, "The objective. By default factored to segment and crf to tag."
    )
    l2: float | None = _option(
        None, float, "The penalty (l2/2)·Σw². By default the templates' own.", "X", highest=1e6
    )
    l1: float = _option(0.0, float, "The penalty l1·Σ|w|, for a smaller model.", "X", highest=1e6)
    max_iter: int = _option(500, int, "Stop after N iterations.", "N", lowest=1)
    tol: float | None = _option(
        None,
        float,
        "Stop when an iteration gains less than this share of the objective. By default the"
        " templates' own.",
        "X",
    )
    optimizer: str = _option(
        "lbfgs", ("lbfgs", "scipy"), "Preconditioned L-BFGS, or SciPy's as a slow reference."
    )
    partition: str = _option(
        "root", ("root", "sharded"), "Whether rank 0 owns all weights, or each rank a share."
    )
    threads: int | None = _option(
        None,
        int,
        "Threads in each rank. By default its share of the host's cores.",
        "N",
        lowest=1,
        highest=limits.THREADS,
    )
    scratch: File | None = _option(
        None, str, "Keep the examples in files in this folder, and not in memory.", "DIR"
    )
    checkpoint: File | None = _option(
        None, str, "Save the optimiser's state here, now and then and on a signal.", "FILE"
    )
    checkpoint_every: float = _option(600.0, float, "The time between checkpoints.", "SECONDS")
    resume: bool = _option(False, bool, "Continue from the checkpoint, if it exists.")

    def __post_init__(self) -> None:
        if isinstance(self.lexicon, str | os.PathLike):
            object.__setattr__(self, "lexicon", [self.lexicon])
        for name, option in OPTIONS.items():
            value = getattr(self, name)
            if value is None:
                value = getattr(Settings, name)
            object.__setattr__(
                self, name, value if value is None else _checked(name, option, value)
            )
        if self.format == "crfsuite" and self.task in (None, "tag"):
            object.__setattr__(self, "task", "attributes")
        if self.dev and self.dev_fraction:
            raise InputError("give --dev or --dev-fraction, not both")
        if self.resume and not self.checkpoint:
            raise InputError("--resume needs --checkpoint FILE")
        if self.optimizer == "scipy" and (self.l1 or self.checkpoint or self.partition != "root"):
            raise InputError("--optimizer scipy takes no --l1, --checkpoint or --partition sharded")

    @property
    def tagger_checkpoint(self) -> File | None:
        """The second training of `--task pos` has a file of its own."""
        return f"{self.checkpoint}.tagger" if self.checkpoint and self.task == "pos" else None


OPTIONS: dict[str, Option] = {each.name: each.metadata["option"] for each in fields(Settings)}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _checked(name: str, option: Option, value: Any) -> Any:
    if isinstance(option.kind, tuple) and value not in option.kind:
        raise InputError(f"{flag(name)} must be one of {', '.join(option.kind)}, not {value!r}")
    if option.kind not in (int, float):
        return value
    is_number = isinstance(value, Integral if option.kind is int else Real)
    if not (is_number and option.lowest <= value <= option.highest):
        kind = "a whole number" if option.kind is int else "a number"
        top = f"to {option.highest:g}" if option.highest < math.inf else "up"
        raise InputError(f"{flag(name)} must be {kind} from {option.lowest} {top}, not {value!r}")
    return int(value) if option.kind is int else float(value)
