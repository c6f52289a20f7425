import pytest

from memm_mpi.kernels import back_ends


@pytest.fixture
def choose(monkeypatch):
    """Sets the back end of the kernels that a test makes."""

    def choose(name):
        monkeypatch.setenv("MEMM_MPI_KERNELS", name)
        back_ends.chosen.cache_clear()

    monkeypatch.setattr(back_ends, "_fast_has_failed", False)
    yield choose
    back_ends.chosen.cache_clear()
