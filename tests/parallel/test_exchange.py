import sys
from pathlib import Path

import numpy as np
import pytest

from memm_mpi.parallel.routes import hops, most_messages
from tests.support import run


def test_routes_reach_every_rank_through_neighbours():
    for ranks in *range(1, 300), 4096, 4099:
        left = np.arange(ranks)
        for hop in hops(ranks):
            steps = hop.stride * hop.digit(left)
            assert set(steps) == {0, *hop.steps}
            left -= steps
        assert not left.any()


def test_messages_grow_slowly():
    assert [most_messages(ranks) for ranks in (2, 8, 16, 64, 256, 4096)] == [2, 14, 20, 40, 76, 114]


@pytest.mark.mpi
@pytest.mark.slow
def test_the_exchange_agrees_with_a_dense_sum():
    program = Path(__file__).parent / "programs" / "exchange.py"
    run(sys.executable, "-m", "mpi4py", program, ranks=11)
