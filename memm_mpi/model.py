"""A trained model."""

import os
from dataclasses import replace
from typing import Any

from memm_mpi.contents import ModelContents
from memm_mpi.errors import InputError
from memm_mpi.storage.model_file import read_model, write_model
from memm_mpi.summary import summarise


class Model(ModelContents):
    """What `train` and `adapt` return. Its methods are public, and its fields are not."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write an HDF5 file. One already there is replaced only once the new one is whole."""
        write_model(self, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str] | None = None) -> "Model":
        """With no `path`, the stock model, which is built on first use."""
        from memm_mpi.stock import stock_model_path

        return cls(**vars(as_model(read_model(stock_model_path() if path is None else path))))

    def summary(self) -> dict[str, Any]:
        """What `memm-mpi inspect --json` prints."""
        return summarise(self)

    def __repr__(self) -> str:
        weights = sum(len(table.weights) for table in self.tables)
        tagger = f", with {self.tagger!r}" if self.tagger else ""
        return (
            f"<Model: {self.model_type}, to {self.schema.task.name}, {weights:,} weights{tagger}>"
        )


def tagger_of(model: Model) -> Model:
    """What tags the words that `model` cuts. The stock model's is built on first use."""
    from memm_mpi.stock import stock_tagger_path

    if model.tagger:
        return as_model(model.tagger)
    if model.is_from_stock:
        return Model.load(stock_tagger_path())
    raise InputError(
        "this model gives no parts of speech. Use the stock model, or train one on a word/POS"
        ' corpus with --task pos (in Python, task="pos")'
    )


def as_model(contents: ModelContents) -> Model:
    tagger = as_model(contents.tagger) if contents.tagger else None
    return replace(Model(**vars(contents)), tagger=tagger)
