"""Files with sound checksums and impossible contents."""

import json
import shutil
from functools import reduce
from operator import getitem

import h5py
import numpy as np
import pytest

from memm_mpi import FileFormatError, InputError, Model, Segmenter, train
from memm_mpi.cli.inspect import _description
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.settings import Settings
from memm_mpi.training.job import Job
from tests.storage.support import header_with, replace

CORPUS = [["湖水", "很", "清"], ["天", "很", "蓝"], ["好"], ["天气", "好"], ["山"]]
OPTIONS = {"templates": "classic", "threads": 1, "max_iter": 3}
USES = {
    "model": lambda path: (list(_description(Model.load(path).summary())), Segmenter.load(path)),
    "store": lambda path: train(path, **OPTIONS),
    "checkpoint": lambda path: train(
        CORPUS, checkpoint=path, resume=True, **OPTIONS | {"max_iter": 4}
    ),
}


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    train(CORPUS, checkpoint=folder / "checkpoint", **OPTIONS).save(folder / "model")
    Job(Settings(**OPTIONS), Communicator()).featurize(CORPUS, folder / "store")
    return folder


@pytest.fixture
def copy(originals, tmp_path):
    return lambda kind: shutil.copy(originals / kind, tmp_path / kind)


def wrapping(lengths):
    return lengths + np.array([2**62] * 4 + [0])


def with_first(value):
    return lambda array: np.append(array.dtype.type(value), array.ravel()[1:]).reshape(array.shape)


@pytest.mark.parametrize(
    "kind, name, change, cause",
    [
        ("store", "train/lengths", wrapping, "lengths are impossible"),
        ("store", "train/lengths", lambda array: array[:0], "lengths are impossible"),
        ("store", "train/tables/0/values", with_first(1 << 24), "symbol that does not exist"),
        ("model", "transitions/legal", np.ones_like, "not those between words"),
        ("model", "transitions/counts", with_first(-1), "negative count"),
        ("model", "transitions/scores", with_first(3e38), "not finite, or pass"),
        ("model", "tables/0/weights", with_first(3e38), "not finite, or pass"),
        ("model", "schema/known_counts", with_first(-1), "negative count"),
        ("model", "header", header_with(temperature=float("inf")), "temperature is impossible"),
        ("checkpoint", "vectors/x", with_first(np.nan), "not finite"),
        ("checkpoint", "vectors/y1", with_first(0x7F80), "not finite"),
    ],
)
def test_impossible_contents(copy, kind, name, change, cause):
    replace(path := copy(kind), name, change)
    with pytest.raises(FileFormatError, match=cause):
        USES[kind](path)


@pytest.mark.parametrize(
    "kind, name",
    [("model", "tables/0/weights"), ("store", "train/tables/0/rows"), ("checkpoint", "vectors/x")],
)
@pytest.mark.parametrize("is_chunked", [True, False])
def test_what_was_never_written_is_not_read_as_zeros(copy, kind, name, is_chunked):
    with h5py.File(path := copy(kind), "r+") as file:
        array = file.pop(name)[...]
        chunks = (2, *array.shape[1:]) if is_chunked else None
        stored = file.create_dataset(name, array.shape, array.dtype, chunks=chunks)
        if is_chunked:
            stored[2:] = array[2:]
    with pytest.raises(FileFormatError, match="never written"):
        USES[kind](path)


def key_paths(value):
    for key, inner in value.items() if isinstance(value, dict) else ():
        yield (key,)
        yield from ((key, *rest) for rest in key_paths(inner))


@pytest.mark.parametrize("kind", USES)
def test_a_header_key_that_is_missing_or_odd_is_refused_or_harmless(copy, kind):
    with h5py.File(copy(kind)) as file:
        text = bytes(file["header"][...])
    refusals = 0
    for *parents, key in key_paths(json.loads(text)):
        for odd in (..., "odd", [float("nan")]):
            header = json.loads(text)
            reduce(getitem, parents, header)[key] = odd
            if odd is ...:
                del reduce(getitem, parents, header)[key]
            edited = bytearray(json.dumps(header).encode() + b"\n")
            replace(path := copy(kind), "header", lambda _, edited=edited: edited)
            try:
                USES[kind](path)
            except (FileFormatError, InputError):
                refusals += 1
    assert refusals > 30
