import pytest

from memm_mpi import Model, Segmenter


@pytest.fixture(scope="session")
def model(sample_model):
    return Model.load(sample_model)


@pytest.fixture
def segmenter(model):
    return Segmenter(model)
