"""Feature stores, written and read by several ranks a stretch at a time."""

import h5py
import numpy as np
import pytest

from tests.parallel.support import memm_mpi_after, refuse_each
from tests.storage.support import arrays_of
from tests.support import SAMPLE, cli, run

pytestmark = pytest.mark.mpi


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    path = tmp_path_factory.mktemp("store") / "features.h5"
    cli("featurize", SAMPLE, "-o", path, "--dev-fraction", 0.2)
    return path


IN_SMALL_STRETCHES = """
import memm_mpi.corpus.shard
memm_mpi.corpus.shard.PIECE = 3000
import memm_mpi.storage.feature_store, memm_mpi.training.data.store
memm_mpi.storage.feature_store._SENTENCES_AT_ONCE = 50
memm_mpi.training.data.store._ROWS_AT_ONCE = 500
"""


@pytest.mark.parametrize("source", ["text", pytest.param("store", marks=pytest.mark.slow)])
def test_three_ranks_with_scratch_write_what_one_does(source, store, tmp_path):
    corpus, path = SAMPLE if source == "text" else store, tmp_path / "again.h5"
    flags = "-o", path, "--dev-fraction", 0.2, "--scratch", tmp_path
    run(*memm_mpi_after(IN_SMALL_STRETCHES), "featurize", corpus, *flags, ranks=3)
    np.testing.assert_equal(arrays_of(path), arrays_of(store))


def test_damage_in_one_rank_s_stretch_stops_every_rank(store, tmp_path):
    damage = {
        "lengths are impossible": ("train/lengths", 0),
        "tags do not match": ("train/tags", 0),
        "row that does not exist": ("dev/tables/0/rows", 1 << 30),
        "symbol that does not exist": ("train/tables/0/values", 1 << 24),
    }
    jobs = {cause: {"corpus": tmp_path / f"{cause}.store"} for cause in damage}
    for cause, (name, value) in damage.items():
        jobs[cause]["corpus"].write_bytes(store.read_bytes())
        with h5py.File(jobs[cause]["corpus"], "r+") as file:
            file[name][-1] = value
    for cause, messages in refuse_each(2, tmp_path, jobs).items():
        assert len(messages) == 2
        assert all(cause in message.partition("is damaged")[2] for message in messages)
