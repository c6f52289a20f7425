import os
import random
import shutil

import h5py
import numpy as np
import pytest

from memm_mpi import FileFormatError, MemmError, Model, train
from memm_mpi.inspection.features import all_weights
from tests.storage.support import header_with, replace

WEIGHTS = "tables/0/weights"


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("storage") / "original.h5"
    train([["今天", "天气", "好"]], templates="classic", pairs="observed").save(path)
    return path


@pytest.fixture
def path(original, tmp_path):
    return shutil.copy(original, tmp_path / "copy.h5")


def contents(model):
    return model.summary(), list(all_weights(model)), model.schema.columns.known.words


def refused(path, cause):
    with pytest.raises(FileFormatError, match=f"{path.name} .*{cause}"):
        Model.load(path)


@pytest.mark.parametrize("options", [{}, {"pairs": "observed"}, {"l1": 1e5}, {"task": "tag"}])
def test_a_model_comes_back_the_same(tmp_path, options):
    odd = ["a\0b", "\ud83d", "𠮷", "\x1b"]
    corpus = [[(each, each) for each in odd]] if "task" in options else [odd]
    model = train(corpus * 3, **options)
    model.save(tmp_path / "模型.h5")
    assert contents(Model.load(tmp_path / "模型.h5")) == contents(model)


def test_a_flipped_bit_is_refused_or_harmless(original, path):
    data, expected, rng = original.read_bytes(), contents(Model.load(original)), random.Random(4)
    refusals = 0
    for at in rng.sample(range(len(data)), 300):
        path.write_bytes(data[:at] + bytes([data[at] ^ 1 << at % 8]) + data[at + 1 :])
        try:
            assert contents(Model.load(path)) == expected
        except FileFormatError:
            refusals += 1
    assert refusals > 150


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.9999])
def test_truncated(path, share):
    os.truncate(path, int(path.stat().st_size * share))
    refused(path, "damaged" if share else "not an HDF5 file")


@pytest.mark.parametrize(
    "attributes, cause",
    [
        ({"format": 7}, "another program's"),
        ({"format": np.bytes_("memm-mpi checkpoint")}, "it is a memm-mpi checkpoint"),
        ({"format_version": 99}, "version 99, newer .* upgrade"),
        ({"format_version": "one"}, "damaged"),
    ],
)
def test_foreign_and_newer(path, attributes, cause):
    with h5py.File(path, "r+") as file:
        file.attrs.update(attributes)
    refused(path, cause)


@pytest.mark.parametrize("name", ["header", "schema", "tables", WEIGHTS])
def test_links_are_not_followed(original, path, name):
    with h5py.File(path, "r+") as file:
        del file[name]
        file[name] = h5py.ExternalLink(original, name)
    refused(path, "is a link")


@pytest.mark.parametrize("how", ["virtual", "external"])
def test_arrays_stored_elsewhere_are_not_read(original, path, how):
    with h5py.File(path, "r+") as file:
        weights = file.pop(WEIGHTS)[...]
        if how == "external":
            file.create_dataset(WEIGHTS, data=weights, external=path.with_suffix(".raw"))
        else:
            layout = h5py.VirtualLayout(weights.shape, weights.dtype)
            layout[:] = h5py.VirtualSource(original, WEIGHTS, weights.shape)
            file.create_virtual_dataset(WEIGHTS, layout)
    refused(path, "stored in another file")


def test_a_declared_size_is_not_believed(path):
    with h5py.File(path, "r+") as file:
        del file["tables/0/values"]
        file.create_dataset("tables/0/values", (10**12, 2), np.uint32, chunks=(8, 2))
    refused(path, "declares 8,000,000,000,000 bytes")


@pytest.mark.parametrize(
    "name, change, cause",
    [
        (WEIGHTS, lambda array: array[:-1], "wrong type or shape"),
        (WEIGHTS, lambda array: array.astype(float), "wrong type or shape"),
        (WEIGHTS, lambda array: array * np.nan, "not finite"),
        ("tables/0/values", lambda array: array | 1 << 24, "symbol that does not exist"),
        ("tables/1/observed", lambda array: array | 1, "tag that does not exist"),
        ("transitions/legal", np.zeros_like, "no legal tags"),
        ("schema/tags", lambda array: array[2:], "tags are impossible"),
        ("header", header_with(model_type="hmm"), "header.* is impossible"),
        ("header", header_with(corpus={"files": [3]}), "header.* is impossible"),
        ("header", header_with(history={}), "header.* is impossible"),
    ],
)
def test_impossible_contents(path, name, change, cause):
    replace(path, name, change)
    refused(path, cause)


def test_another_byte_order_is_read(original, path):
    replace(path, WEIGHTS, lambda array: array.astype(">f4"))
    assert contents(Model.load(path)) == contents(Model.load(original))


def test_paths_that_are_not_files(original, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, cause in ("none", "No such file"), (".", "Is a directory"), ("pipe", "not a pipe"):
        with pytest.raises(MemmError, match=f"cannot read .*{cause}"):
            Model.load(tmp_path / name)
    with pytest.raises(MemmError, match="cannot write"):
        Model.load(original).save(tmp_path / "none" / "model.h5")
