"""Files that releases wrote must open, and mean what they meant. Never write them again.

`released/N` is in format version N. Its files were made from the text files beside them:

    memm-mpi featurize corpus.txt -o features.h5
    memm-mpi train features.h5 --max-iter 7 --tol 0 --checkpoint checkpoint.h5 -o segmenter.h5
    memm-mpi train --task tag --pairs observed chunks.txt -o tagger.h5

Version 2 has only what version 1 cannot express:

    memm-mpi train ../1/corpus.txt --max-iter 7 --tol 0 --checkpoint checkpoint.h5
    memm-mpi train ../1/corpus.txt --fold-traditional -o folding.h5
    memm-mpi adapt raw.txt -m folding.h5 -o adapted.h5
    memm-mpi train --task pos pos.txt -o pos.h5
    memm-mpi train --task tag --pairs observed ../1/chunks.txt --lexicon terms.txt -o gazetteer.h5
    memm-mpi train --task tag entities.txt -o characters.h5
    memm-mpi featurize --task tag entities.txt --lexicon names.txt --fold-traditional
        -o character_features.h5
    memm-mpi featurize partial_gaps.txt -o partial_gaps.h5
    memm-mpi featurize --task tag --format partial partial_tags.txt --dev held_out.txt
        --templates templates.txt -o partial_tags.h5
    memm-mpi train partial_tags.h5 --max-iter 7 --tol 0 --checkpoint held_out_checkpoint.h5
"""

import shutil
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np
import pytest

from memm_mpi import InputError, Model, Segmenter, Tagger, train
from memm_mpi.features import rows
from memm_mpi.features.template_files import format_templates
from memm_mpi.features.templates import TemplateSet
from memm_mpi.model import tagger_of
from memm_mpi.storage.hdf5 import FORMAT_VERSION
from tests.parallel.support import assert_close
from tests.support import cli

RELEASED = Path(__file__).with_name("released")
FIRST, SECOND = RELEASED / "1", RELEASED / "2"
OPTIMUM = 75.553  # As SciPy found it from corpus.txt.
CHUNK_ROWS = [("the", "DT"), ("old", "JJ"), ("lake", "NN"), ("froze", "VBD")]
CHUNK_TAGS = ["B-NP", "I-NP", "I-NP", "B-VP"]


def near(number):
    return pytest.approx(number, rel=1e-4)


def best_cut(path, words):
    """Of the text of these words: the likeliest cut, with spaces, and its probability."""
    ((found, probability),) = Segmenter.load(path).nbest(words.replace(" ", ""), 1)
    return " ".join(found), probability


def test_every_format_version_has_its_files():
    assert {int(folder.name) for folder in RELEASED.iterdir()} == {*range(1, FORMAT_VERSION + 1)}
    for path in RELEASED.glob("*/*.h5"):
        with h5py.File(path) as file:
            assert file.attrs["format_version"] == int(path.parent.name), path


def test_a_segmenter_cuts_as_it_did():
    text = "今天 早上 的 天气 很好 ， 我们 3 点 去 公园 。"
    assert best_cut(FIRST / "segmenter.h5", text) == (text, near(0.0120518))


def test_a_folding_segmenter_cuts_as_it_did():
    text = "今天 早上 的 天氣 很好 ， 我們 3點 去 公園 。"
    assert best_cut(SECOND / "folding.h5", text) == (text, near(0.0131006))


def test_an_adapted_segmenter_keeps_its_new_word_and_its_record():
    text = "我們 在 青禾湖 學習"
    assert best_cut(SECOND / "adapted.h5", text) == (text, near(0.0836221))
    (record,) = Model.load(SECOND / "adapted.h5").summary()["adaptations"]
    assert (record["sources"], record["characters"], record["new_words"]) == (["raw.txt"], 49, 1)


def test_a_model_of_parts_of_speech_cuts_and_tags_as_it_did():
    text, tags = "他 在 学校 买 了 ５ 本 书 。", [*"rpnvumnnw"]
    model, words = Model.load(SECOND / "pos.h5"), text.split()
    assert Segmenter(model).tag("".join(words)) == list(zip(words, tags, strict=True))
    assert best_cut(SECOND / "pos.h5", text) == (text, near(0.281367))
    assert Tagger(tagger_of(model)).nbest(words, 1) == [(tags, near(0.778447))]


def test_a_store_cannot_be_folded_afterwards():
    with pytest.raises(InputError, match="--fold-traditional differs"):
        train(FIRST / "features.h5", fold_traditional=True)


def test_a_sparse_tagger_tags_as_it_did():
    assert Tagger.load(FIRST / "tagger.h5").nbest(CHUNK_ROWS, 1) == [(CHUNK_TAGS, near(0.272839))]


def test_a_tagger_with_a_gazetteer_tags_as_it_did():
    tagger = Tagger.load(SECOND / "gazetteer.h5")  # It lists `old lake`, which it never saw.
    assert tagger.nbest(CHUNK_ROWS, 1) == [(CHUNK_TAGS, near(0.328316))]


def test_a_tagger_of_characters_finds_the_entities_that_it_did():
    assert Tagger.load(SECOND / "characters.h5").entities("李明在南京住了３年") == [
        ("李明", "PER", 0, 2, near(0.780196)),
        ("南京", "LOC", 3, 5, near(0.858017)),
    ]


@pytest.mark.parametrize(
    "store, optimum",  # As SciPy found them.
    [
        ("character_features.h5", 14.7490),
        ("partial_gaps.h5", 7.22175),
        ("partial_tags.h5", 3.30242),
    ],
)
def test_a_second_version_store_trains_to_its_optimum(store, optimum):
    assert train(SECOND / store, tol=1e-6).summary()["objective"] == near(optimum)


def test_a_store_of_characters_passes_on_its_folding_and_gazetteer():
    model = train(SECOND / "character_features.h5", tol=1e-6)
    (person,) = Tagger(model).entities("張東去上海")
    assert person == ("張東", "PER", 0, 2, pytest.approx(0.748, abs=0.005))
    assert model.summary()["listed_words"] == 4


def test_held_out_text_with_two_unseen_tags_scores_as_it_did(tmp_path):
    checkpoint, steps = shutil.copy(SECOND / "held_out_checkpoint.h5", tmp_path), []
    options = {"checkpoint": checkpoint, "resume": True, "progress": steps.append}
    summary = train(SECOND / "partial_tags.h5", max_iter=8, tol=0, **options).summary()
    assert [step.iteration for step in steps] == [8]
    assert summary["history"]["dev_score"] == near([7 / 11, 8 / 11, *[9 / 11] * 6])
    assert summary["objective"] == near(3.30243)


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
    assert model.summary()["objective"] == near(OPTIMUM)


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
    corpus = write("the DT\nlake NN\n\na DT\nold JJ\nboat NN\n")
    defaults = train(corpus, task="tag", max_iter=1).schema.templates
    as_released = write("\n".join(format_templates(replace(defaults, margin=0.0, tol=6e-4))))
    store = tmp_path / "features.h5"
    cli("featurize", "--task", "tag", corpus, "--templates", as_released, "-o", store)
    assert defaults.margin > train(store, templates="default").schema.templates.margin == 0
