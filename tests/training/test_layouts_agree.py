import json
import sys

import numpy as np
import pytest

from tests.support import CHUNKS, ROOT, SAMPLE, run

pytestmark = pytest.mark.mpi
LAYOUTS = [(None, "root", 2), (2, "root", 1), (3, "sharded", 1), (3, "root", 2), (4, "sharded", 1)]


def assert_layouts_agree(problems, folder):
    def evaluate(ranks, partition, threads):
        options = json.dumps(
            [each | {"partition": partition, "threads": threads} for each in problems]
        )
        script = "tests.training.evaluate_on_ranks"
        run(sys.executable, "-m", script, options, folder / "out.npz", ranks=ranks, cwd=ROOT)
        return dict(np.load(folder / "out.npz"))

    alone = evaluate(None, "root", 1)
    for layout in LAYOUTS:
        for name, found in evaluate(*layout).items():
            if name.startswith("keys"):
                assert np.array_equal(found, alone[name]), (layout, name)
            else:
                error = np.linalg.norm(found - alone[name]) / np.linalg.norm(alone[name])
                assert error < 1e-5, (layout, name)


def test_on_the_samples(tmp_path):
    chunks = {"corpus": str(CHUNKS), "task": "tag"}
    problems = [{"corpus": str(SAMPLE)}, {"corpus": str(SAMPLE), "min_count": 2}]
    problems += [chunks | {"model_type": kind} for kind in ("factored", "memm", "crf")]
    assert_layouts_agree(problems, tmp_path)


def test_on_a_real_corpus(corpora, tmp_path):
    problem = {"corpus": str(corpora / "pd98_train.utf8"), "templates": "classic"}
    assert_layouts_agree([problem], tmp_path)
