import os
from itertools import count
from pathlib import Path

import pytest

import memm_mpi
from memm_mpi.stock import stock_model_path
from tests.support import SAMPLE


def pytest_configure():
    # On the peers' small problems, BLAS's spinning threads only take cores from other tests.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.hookimpl(tryfirst=True)  # Before -m selects.
def pytest_collection_modifyitems(items):
    for item in items:
        if {"corpora", "stock_model"}.intersection(item.fixturenames):
            item.add_marker(pytest.mark.corpora)


@pytest.fixture(scope="session")
def corpora():
    folder = os.environ.get("MEMM_MPI_CORPORA")
    if not folder:
        pytest.skip("MEMM_MPI_CORPORA does not name the real corpora; see data/README.md")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def stock_model():
    """Its path in the user's cache, where other processes find it too."""
    return stock_model_path()


def _trained(factory, corpus, **options):
    path = factory.mktemp("models") / "model.h5"
    memm_mpi.train(corpus, **options).save(path)
    return path


@pytest.fixture(scope="session")
def sample_model(tmp_path_factory):
    return _trained(tmp_path_factory, SAMPLE)


@pytest.fixture(scope="session")
def pku_model(tmp_path_factory, corpora):
    return _trained(tmp_path_factory, corpora / "pd98_train.utf8")


@pytest.fixture(scope="session")
def pku_classic_model(tmp_path_factory, corpora):
    return _trained(tmp_path_factory, corpora / "pd98_train.utf8", templates="classic")


@pytest.fixture
def write(tmp_path):
    """Saves text (as UTF-8) or bytes to a new file and returns its path."""
    numbers = count(1)

    def write(content):
        path = tmp_path / f"file{next(numbers)}.txt"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
