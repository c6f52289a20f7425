import json
import sys
from itertools import product

import numpy as np
import pytest

from tests.support import CHUNKS, ROOT, SAMPLE, run
from tests.training.test_attributes import make_corpus

pytestmark = pytest.mark.mpi
RESULTS = "keys", "value", "gradient"
# For each number of ranks, which is one launch: the partition and the number of threads.
LAYOUTS = {
    None: [("root", 1), ("root", 2)],
    2: [("root", 1), ("sharded", 1)],
    3: [("sharded", 1), ("root", 2)],
    5: [("sharded", 1)],
}


def evaluate(ranks, problems, folder):
    """For each problem in each layout: the problem's number, the layout, and what was found."""
    cases = list(product(range(len(problems)), LAYOUTS[ranks]))
    options = [
        problems[number] | {"partition": partition, "threads": threads}
        for number, (partition, threads) in cases
    ]
    script = sys.executable, "-m", "tests.training.evaluate_on_ranks"
    run(*script, json.dumps(options), folder / "out.npz", ranks=ranks, cwd=ROOT)
    with np.load(folder / "out.npz") as saved:
        for at, (number, layout) in enumerate(cases):
            yield number, layout, {name: saved[f"{name}{at}"] for name in RESULTS}


def assert_layouts_agree(problems, folder, rank_counts):
    first = {}
    for ranks in None, *rank_counts:
        for number, layout, found in evaluate(ranks, problems, folder):
            alone, case = first.setdefault(number, found), (number, ranks, layout)
            assert np.array_equal(found["keys"], alone["keys"]), case
            for name in "value", "gradient":
                error = np.linalg.norm(found[name] - alone[name]) / np.linalg.norm(alone[name])
                assert error < 1e-5, (case, name)


@pytest.mark.parametrize(
    "rank_counts", [[2], pytest.param([3, 5], marks=pytest.mark.slow)], ids=str
)
def test_on_the_samples(rank_counts, tmp_path, sample_model, write):
    corrections = write("湖-水|很 清 澈\n山 上 有 雪\n很|清-澈\n" * 40)
    chunks = {"corpus": str(CHUNKS), "task": "tag"}
    problems = [{"corpus": str(SAMPLE)}, {"corpus": str(SAMPLE), "min_count": 2}]
    problems += [chunks | {"model_type": kind} for kind in ("factored", "memm", "crf")]
    problems += [{"corpus": str(corrections), "init": str(sample_model)}]
    assert_layouts_agree(problems, tmp_path, rank_counts)


def test_on_a_real_corpus(corpora, tmp_path):
    problem = {"corpus": str(corpora / "pd98_train.utf8"), "templates": "classic"}
    assert_layouts_agree([problem], tmp_path, [2, 3, 5])


def test_on_attributes_with_real_amounts(tmp_path, write):
    def line(item, tag):
        return "\t".join([tag, *(f"{name}:{amount}" for name, amount in item.items())]) + "\n"

    corpus = make_corpus(300, 6, scales=(0.001, 10))
    path = write("\n".join("".join(line(*row) for row in rows) for rows in corpus))
    problem = {"corpus": str(path), "format": "crfsuite", "model_type": "crf"}
    assert_layouts_agree(
        [problem, problem | {"min_freq": 0}, problem | {"min_freq": 9}], tmp_path, [3]
    )
