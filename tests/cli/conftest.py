import pytest

from memm_mpi import train
from tests.support import CHUNKS


@pytest.fixture(scope="session")
def chunker(tmp_path_factory):
    path = tmp_path_factory.mktemp("chunker") / "model.h5"
    train(CHUNKS, task="tag").save(path)
    return path
