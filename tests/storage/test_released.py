"""Files that releases wrote must open, and mean what they meant. Never write them again.

`released/N` is in format version N. Its files were made from the two corpora beside them:

    memm-mpi featurize corpus.txt -o features.h5
    memm-mpi train features.h5 --max-iter 7 --tol 0 --checkpoint checkpoint.h5 -o segmenter.h5
    memm-mpi train --task tag --pairs observed chunks.txt -o tagger.h5

Version 2 has only what version 1 cannot express, made from the same corpora:

    memm-mpi train corpus.txt --max-iter 7 --tol 0 --checkpoint checkpoint.h5
    memm-mpi train corpus.txt --fold-traditional -o folding.h5
"""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from memm_mpi import InputError, Model, Segmenter, Tagger, train
from memm_mpi.features import rows
from memm_mpi.features.template_files import format_templates
from memm_mpi.features.templates import TemplateSet
from memm_mpi.storage.hdf5 import FORMAT_VERSION
from tests.parallel.support import assert_close
from tests.support import cli

RELEASED = Path(__file__).with_name("released")
FIRST, SECOND = RELEASED / "1", RELEASED / "2"
OPTIMUM = 75.553  # As SciPy found it from corpus.txt.


def test_every_format_version_has_its_files():
    assert {int(folder.name) for folder in RELEASED.iterdir()} == {*range(1, FORMAT_VERSION + 1)}


def test_a_segmenter_cuts_as_it_did():
    text = "今天 早上 的 天气 很好 ， 我们 3 点 去 公园 。"
    ((words, probability),) = Segmenter.load(FIRST / "segmenter.h5").nbest(text.replace(" ", ""), 1)
    assert (words, probability) == (text.split(), pytest.approx(0.0120518, rel=1e-4))


def test_a_folding_segmenter_cuts_as_it_did():
    text = "今天 早上 的 天氣 很好 ， 我們 3點 去 公園 。"
    ((words, probability),) = Segmenter.load(SECOND / "folding.h5").nbest(text.replace(" ", ""), 1)
    assert (words, probability) == (text.split(), pytest.approx(0.0131006, rel=1e-4))


def test_a_store_cannot_be_folded_afterwards():
    with pytest.raises(InputError, match="--fold-traditional differs"):
        train(FIRST / "features.h5", fold_traditional=True)


def test_a_sparse_tagger_tags_as_it_did():
    tokens = [("the", "DT"), ("old", "JJ"), ("lake", "NN"), ("froze", "VBD")]
    ((tags, probability),) = Tagger.load(FIRST / "tagger.h5").nbest(tokens, 1)
    assert tags == ["B-NP", "I-NP", "I-NP", "B-VP"]
    assert probability == pytest.approx(0.272839, rel=1e-4)


def test_a_checkpoint_gives_back_its_weights(tmp_path):
    checkpoint = shutil.copy(FIRST / "checkpoint.h5", tmp_path)
    steps = []
    options = {"checkpoint": checkpoint, "resume": True, "max_iter": 7, "progress": steps.append}
    assert_close(train(FIRST / "features.h5", **options), Model.load(FIRST / "segmenter.h5"))
    assert not steps


@pytest.mark.parametrize(
    "corpus, resume", [("features.h5", False), ("features.h5", True), ("corpus.txt", True)]
)
def test_a_store_and_its_checkpoint_train_on_to_the_optimum(corpus, resume, tmp_path):
    checkpoint = shutil.copy(FIRST / "checkpoint.h5", tmp_path)
    model = train(FIRST / corpus, checkpoint=checkpoint, resume=resume, tol=1e-6)
    assert model.summary()["objective"] == pytest.approx(OPTIMUM, rel=1e-4)


def test_a_second_version_checkpoint_resumes(tmp_path):
    checkpoint, steps = shutil.copy(SECOND / "checkpoint.h5", tmp_path), []
    options = {"checkpoint": checkpoint, "resume": True, "progress": steps.append}
    resumed = train(FIRST / "corpus.txt", tol=1e-6, **options)
    assert steps[0].iteration == 8
    assert_close(resumed, train(FIRST / "corpus.txt", tol=1e-6))


def test_files_owe_nothing_to_the_order_of_tables_in_memory(monkeypatch, tmp_path):
    in_todays_order = TemplateSet.tables.func
    monkeypatch.setattr(TemplateSet, "tables", property(lambda self: in_todays_order(self)[::-1]))
    test_a_segmenter_cuts_as_it_did()
    test_a_sparse_tagger_tags_as_it_did()
    test_a_checkpoint_gives_back_its_weights(tmp_path)
    Model.load(FIRST / "segmenter.h5").save(tmp_path / "saved.h5")
    monkeypatch.undo()
    assert_close(Model.load(tmp_path / "saved.h5"), Model.load(FIRST / "segmenter.h5"))


def test_files_owe_nothing_to_the_hash_in_memory(monkeypatch, tmp_path):
    """Rows are found by these keys only within a process. Any other mixing must do as well."""
    keys_of = rows.keys_of
    monkeypatch.setattr(rows, "keys_of", lambda values: keys_of(values) * np.uint64(3))
    checkpoint = shutil.copy(FIRST / "checkpoint.h5", tmp_path)
    resumed = train(FIRST / "corpus.txt", checkpoint=checkpoint, resume=True, max_iter=7)
    assert_close(resumed, Model.load(FIRST / "segmenter.h5"))


def test_a_checkpoint_resumes_where_ranks_could_share_the_reading(tmp_path, write):
    # Byte-order marks make the file large enough to divide, and leave its text as it was.
    corpus = write(("\ufeff" * 50_000).encode() + (FIRST / "corpus.txt").read_bytes())
    checkpoint = shutil.copy(FIRST / "checkpoint.h5", tmp_path)
    options = "--checkpoint", checkpoint, "--resume", "--max-iter", 7
    result = cli("train", corpus, "-o", tmp_path / "model.h5", *options, ranks=2)
    assert "after iteration 7" in result.stderr


def test_a_store_of_a_tagger_without_a_margin_still_has_the_default_templates(write, tmp_path):
    corpus = write("the DT\nlake NN\n\na DT\nboat NN\n")
    defaults = train(corpus, task="tag", max_iter=1).schema.templates
    as_released = write("\n".join(format_templates(replace(defaults, margin=0.0, tol=6e-4))))
    store = tmp_path / "features.h5"
    cli("featurize", "--task", "tag", corpus, "--templates", as_released, "-o", store)
    assert defaults.margin > train(store, templates="default").schema.templates.margin == 0
