"""Jobs under a launcher, and what it means for two models to agree."""

import json
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest

from memm_mpi import Model
from tests.support import BIN, run

PROGRAMS = Path(__file__).with_name("programs")
IS_OPEN_MPI = (BIN / "ompi_info").exists()


def train_each(ranks, folder, jobs):
    """The model for each named set of `train`'s arguments, all from one launch."""
    refusals = refuse_each(ranks, folder, jobs)
    assert not any(refusals.values()), refusals
    return {name: Model.load(folder / f"{name}.h5") for name in jobs}


def refuse_each(ranks, folder, jobs):
    """For each job, the message of every rank that refused it."""
    (folder / "jobs.json").write_text(json.dumps(jobs, default=str))
    run(sys.executable, PROGRAMS / "train_each.py", folder, ranks=ranks)
    return {
        name: [path.read_text("utf-8") for path in folder.glob(f"{name}.error*")] for name in jobs
    }


def memm_mpi_after(prelude):
    """The command, in a process that first runs some Python to set the scene."""
    return sys.executable, "-c", f"{prelude}\nfrom memm_mpi.cli import main\nmain()"


def read_until(process, text):
    lines = []
    for line in process.stderr:
        if text in line:
            return
        lines.append(line)
    pytest.fail(f"it ended without saying {text!r}: {''.join(lines)}")


def ranks_of(launcher):
    family = psutil.Process(launcher.pid).children(recursive=True)
    ranks = {
        variables[name]: process
        for process, variables in zip(family, map(psutil.Process.environ, family), strict=True)
        for name in ("PMI_RANK", "PMIX_RANK")
        if name in variables
    }
    return [ranks[number] for number in sorted(ranks)]


def weights(model):
    return np.concatenate([table.weights for table in model.tables])


def assert_same_features(model, expected):
    assert model.schema.tags == expected.schema.tags
    np.testing.assert_array_equal(model.transitions.counts, expected.transitions.counts)
    for table, other in zip(model.tables, expected.tables, strict=True):
        np.testing.assert_array_equal(table.values, other.values)
        np.testing.assert_array_equal(table.observed, other.observed)


def assert_close(model, expected):
    """For runs to a tight tolerance, whose sums were rounded in different orders."""
    assert_same_features(model, expected)
    assert model.training["objective"] == pytest.approx(expected.training["objective"], rel=1e-3)
    distance = np.linalg.norm(weights(model) - weights(expected))
    assert distance < 0.03 * np.linalg.norm(weights(expected))


def assert_same_steps(model, expected):
    """For short runs: rounding has had no time to part them, so each iteration agrees."""
    assert_close(model, expected)
    found, wanted = (each.training["history"]["objective"] for each in (model, expected))
    assert found and found == pytest.approx(wanted, rel=1e-3)


def assert_identical(model, expected):
    assert_same_features(model, expected)
    np.testing.assert_array_equal(weights(model), weights(expected))
