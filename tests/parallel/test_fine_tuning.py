"""An `--init` model whose rows are spread over several ranks."""

import hashlib

import h5py
import numpy as np
import pytest

from memm_mpi import Model, train
from memm_mpi.storage.model_file import reading_model
from tests.parallel.support import assert_same_steps, refuse_each, train_each
from tests.support import CHUNKS, HELD_OUT


@pytest.fixture(scope="module")
def tagger(tmp_path_factory):
    path = tmp_path_factory.mktemp("tagger") / "tagger.h5"
    train(CHUNKS, task="tag", pairs="observed", max_iter=4).save(path)
    return path


@pytest.mark.mpi
@pytest.mark.slow
def test_three_ranks_fine_tune_like_one(sample_model, tagger, tmp_path):
    tagged = [[("the", "DT", "O"), ("yak", "NN", "B-NP")]]
    jobs = {
        "root": {"corpus": HELD_OUT, "init": sample_model, "max_iter": 4},
        "dense": {"corpus": HELD_OUT, "init": sample_model, "max_iter": 4, "partition": "sharded"},
        "sparse": {"corpus": tagged, "init": tagger, "max_iter": 4, "partition": "sharded"},
    }
    for name, model in train_each(3, tmp_path, jobs).items():
        assert_same_steps(model, train(**jobs[name]))


@pytest.mark.mpi
def test_damage_in_the_last_table_stops_every_rank(sample_model, tmp_path):
    (path := tmp_path / "damaged.h5").write_bytes(sample_model.read_bytes())
    with h5py.File(path, "r+") as file:
        file[f"tables/{len(file['tables']) - 1}/weights"][-1] = np.nan
    messages = refuse_each(2, tmp_path, {"job": {"corpus": HELD_OUT, "init": path}})["job"]
    assert len(messages) == 2 and all("not finite" in message for message in messages)


def test_small_pieces_add_up_to_the_tables(sample_model, tagger):
    for path in sample_model, tagger:
        with reading_model(path, at_once=1000) as (_, pieces):
            pieces = list(pieces)
        tables = Model.load(path).tables
        assert len(pieces) > len(tables)
        for number, table in enumerate(tables):
            parts = zip(*(piece for index, piece in pieces if index == number), strict=True)
            for whole, some in zip(table, parts, strict=True):
                np.testing.assert_array_equal(np.concatenate(some), whole)


def test_the_checksum_is_of_the_weights_as_the_file_has_them(sample_model):
    with h5py.File(sample_model) as file:
        tables = [file[f"tables/{n}/weights"][...] for n in range(len(file["tables"]))]
    recorded = train(HELD_OUT, init=sample_model, max_iter=1).training["settings"]["init"]
    assert recorded == hashlib.sha256(b"".join(map(np.ndarray.tobytes, tables))).hexdigest()
