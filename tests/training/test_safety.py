"""A run never passes off a wrong result as a good one, and never loses a good one."""

import json
import shutil

import h5py
import numpy as np
import pytest

from memm_mpi import MemmError, Model, Tagger, train
from memm_mpi.evaluation import TagScorer
from memm_mpi.parallel.communicator import Communicator
from memm_mpi.settings import Settings
from memm_mpi.training.job import Job
from memm_mpi.training.optimise.stopping import Monitor
from tests.support import CHUNKS, HELD_OUT, SAMPLE, sentences_of
from tests.training.reference import f1


@pytest.mark.parametrize("optimizer", ["lbfgs", "scipy"])
def test_a_run_that_overflows_is_an_error_or_finite(write, optimizer):
    templates = write("margin = 1000\nchar[0]\nchar[-1,0]\n")
    try:
        model = train(SAMPLE, templates=templates, model_type="crf", optimizer=optimizer)
    except MemmError as error:
        assert "diverged" in str(error)
    else:
        json.dumps(model.training, allow_nan=False)


def test_weights_that_would_not_load_do_not_replace_a_model(sample_model, tmp_path):
    path, model = shutil.copy(sample_model, tmp_path / "model.h5"), Model.load(sample_model)
    model.tables[0].weights[0] = np.nan
    with pytest.raises(MemmError, match="not finite"):
        model.save(path)
    assert path.read_bytes() == sample_model.read_bytes()


def test_an_infinite_tolerance_is_stored_as_json(tmp_path):
    train(HELD_OUT, tol=float("inf")).save(tmp_path / "model.h5")
    with h5py.File(tmp_path / "model.h5") as file:
        assert b"Infinity" not in bytes(file["header"][...])


@pytest.mark.parametrize("every", [0, 600])
def test_the_model_outlives_a_last_checkpoint_that_cannot_be_written(tmp_path, every):
    (folder := tmp_path / "gone").mkdir()

    def remove_at_the_end(progress):
        if progress.iteration == 3:
            shutil.rmtree(folder)

    options = {"checkpoint": folder / "run.h5", "checkpoint_every": every, "max_iter": 3}
    with pytest.warns(UserWarning, match="cannot write .*run.h5"):
        model = train(HELD_OUT, progress=remove_at_the_end, **options)
    assert model.summary()["iterations"] == 3


@pytest.mark.parametrize("through_a_store", [False, True])
def test_the_dev_score_is_that_of_evaluate_with_unseen_types(write, tmp_path, through_a_store):
    text = CHUNKS.read_text("utf-8").replace("-PP", "-NEW").replace("-VP", "-NEWER")
    corpus, options = CHUNKS, {"task": "tag", "dev": write(text)}
    if through_a_store:
        Job(Settings(**options), Communicator()).featurize(CHUNKS, corpus := tmp_path / "store.h5")
        options = {}
    model, scorer = train(corpus, **options), TagScorer()
    for sentence in text.strip().split("\n\n"):
        rows = [line.split() for line in sentence.splitlines()]
        scorer.add([row[-1] for row in rows], Tagger(model).tag(rows))
    summary = model.summary()
    kept = summary["history"]["dev_score"][summary["kept_iteration"] - 1]
    assert kept == pytest.approx(scorer.scores()["f1"]) and kept < 0.8


@pytest.mark.parametrize("noise, kept", [(0.02, 4), (0.005, 2)])
def test_a_peak_is_kept_only_if_it_stands_out_from_the_noise(noise, kept):
    x, scores = np.zeros(1, np.float32), iter([0.5, 0.86, 0.84, 0.85])
    monitor = Monitor(x, 0, 100, lambda: (next(scores), noise), None)
    for x[0] in range(1, 5):
        monitor.record(1.0, 1.0)
    assert monitor.kept_iteration == monitor.best_x[0] == kept


def test_text_on_one_line_trains_as_well_as_on_many(corpora):
    sentences = sentences_of(corpora / "pd98_train.utf8")
    lines, held_out = sentences[:1500], sentences[-500:]
    one_line = [[word for words in lines for word in words]]
    assert f1(train(one_line), held_out) == pytest.approx(f1(train(lines), held_out), abs=0.004)
