"""Format version 2's files of ready-made attributes. Never write them again.

    memm-mpi train --format crfsuite attributes.txt --min-freq 0 --all-transitions --tol 0
        -o attributes.h5
    memm-mpi featurize --format crfsuite attributes.txt --dev attributes.txt --min-freq 0
        --all-transitions -o attribute_features.h5

The numbers are those that CRFsuite gives for the same sentences.
"""

import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest

from memm_mpi import FileFormatError, Model, Tagger, train
from tests.storage.support import arrays_of, replace
from tests.support import cli

RELEASED = Path(__file__).with_name("released") / "2"
MODEL, STORE = RELEASED / "attributes.h5", RELEASED / "attribute_features.h5"
ITEMS = [{"w": "湖", "cold": 1.5}, {"path=a\\n": 2, "length": 0.4}, {"w": "froze"}]
OPTIMUM = 5.543705


def test_a_model_tags_as_crfsuite_does():
    assert Tagger.load(MODEL).nbest(ITEMS, 1) == [(["B", "I", "O"], pytest.approx(0.188382, 1e-4))]


def test_a_store_trains_to_the_optimum():
    training = train(STORE, tol=0).training
    assert min(training["history"]["objective"]) == pytest.approx(OPTIMUM, 1e-4)


def test_a_store_is_laid_out_as_the_docs_say(tmp_path):
    text, fresh = RELEASED / "attributes.txt", tmp_path / "store.h5"
    cli("featurize", "--format", "crfsuite", text, "-o", fresh)
    for arrays in map(arrays_of, (STORE, fresh)):
        symbols = bytes(arrays["schema/symbols"]).decode().split("\n")
        by_entry = arrays["train/tables/0/values"][arrays["train/tables/0/rows"] - 1, 0]
        bag = slice(*arrays["train/bag_stops"][1:3])  # After the padding and the first token.
        assert [symbols[symbol] for symbol in by_entry[bag]] == ["w:lake", "length", r"path=a\\n"]
        assert arrays["train/amounts"][bag] == pytest.approx([1, 0.4, 1])


def test_any_name_survives_saving(tmp_path):
    names = "a\nb", "a\\nb", ""
    corpus = [[([name], tag)] for name, tag in zip(names, "BIO", strict=True)]
    train(corpus, task="attributes").save(path := tmp_path / "model.h5")
    assert Tagger.load(path).tag_batch([[[name]] for name in names]) == [["B"], ["I"], ["O"]]


@pytest.mark.parametrize(
    "name, place, value, cause",
    [
        ("train/bag_stops", 2, 1, "numbers of attributes are impossible"),
        ("train/bag_stops", 0, -1, "numbers of attributes are impossible"),
        ("dev/bag_stops", -1, 2**62, "numbers of attributes are impossible"),
        ("train/bag_stops", 0, 1, "belong to no token"),
        ("train/bag_stops", slice(-2, None), 18, "belong to no token"),
        ("train/amounts", 3, np.nan, "not finite"),
        ("dev/amounts", 3, -1e13, "pass the limit"),
        ("train/tables/0/rows", 3, 0, "row that does not exist"),
        ("train/tables/0/rows", 3, 9, "row that does not exist"),
        ("train/tables/0/values", 0, 2**32 - 1, "symbol that does not exist"),
    ],
)
def test_a_store_with_impossible_contents(tmp_path, name, place, value, cause):
    with h5py.File(path := shutil.copy(STORE, tmp_path), "r+") as file:
        file[name][place] = value
    with pytest.raises(FileFormatError, match=cause):
        train(path)


@pytest.mark.parametrize("name", ["bag_stops", "amounts", "tables/0/rows"])
def test_a_store_with_a_short_array(tmp_path, name):
    replace(path := shutil.copy(STORE, tmp_path), f"train/{name}", lambda array: array[:-1])
    with pytest.raises(FileFormatError, match="is damaged"):
        train(path)


@pytest.mark.parametrize(
    "name, change, cause",
    [
        ("schema/symbols", lambda text: text[len("cold\n") :], "symbol that does not exist"),
        ("schema/templates", lambda _: bytearray(b"attribute[1]\n"), "templates as well"),
    ],
)
def test_a_model_with_impossible_contents(tmp_path, name, change, cause):
    replace(path := shutil.copy(MODEL, tmp_path), name, change)
    with pytest.raises(FileFormatError, match=cause):
        Model.load(path)
