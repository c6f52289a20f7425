import json

import pytest

from memm_mpi import train
from tests.support import CHUNKS, HELD_OUT, SAMPLE, cli


def scores(*arguments, **options):
    return json.loads(cli("evaluate", *arguments, "--json", **options).stdout)


def test_a_model_scores_as_its_output_does(sample_model, tmp_path):
    text = HELD_OUT.read_text("utf-8") + "去 Blue Fern 吃饭\n"
    gold, words, known = (tmp_path / name for name in ("gold", "words", "known"))
    gold.write_text(text, "gb18030")
    words.write_text("的人\n", "utf-8")
    known.write_text("\n".join(SAMPLE.read_text("utf-8").split()), "utf-8")
    legacy = gold, "--encoding", "gb18030"
    model = "-m", sample_model, "--user-dict", words, "--force-dict"
    output = cli("segment", *model, input=cli("convert", *legacy, "--to", "text").stdout).stdout
    predicted = "--predicted", "-", "--predicted-encoding", "utf-8", "--vocabulary", known
    found = scores(*legacy, *model)
    assert found == scores(*legacy, *predicted, input=output)
    assert 0.8 < found["f1"] < 1 and 0 < found["oov_rate"] < 0.3


def test_the_table_and_its_errors(sample_model):
    output = cli(
        "evaluate", "-", "-m", sample_model, "--errors", 1, input="今天 天 气 很 好"
    ).stdout
    rows = [line.split() for line in output.splitlines()]
    assert ["precision", "0.7500"] in rows and ["recall", "0.6000"] in rows
    assert rows[-1] == ["1", "天", "气", "天气"]


def test_a_tag_unseen_in_training_is_a_miss(chunker, tmp_path):
    (gold := tmp_path / "gold").write_text("the DT B-NP\ntrain NN I-NP\nleft VBD B-NEW\n. . O\n")
    found = scores(gold, "-m", chunker)
    assert [found[name] for name in ("accuracy", "precision", "recall")] == [0.75, 0.5, 0.5]
    assert found["types"]["NEW"]["recall"] == 0 and found["types"]["NP"]["f1"] == 1
    output = cli("tag", "-m", chunker, gold).stdout
    assert scores(gold, "--task", "tag", "--predicted", "-", input=output) == found
    assert "1       NEW   left" in cli("evaluate", gold, "-m", chunker, "--errors", 5).stdout


def test_two_models_score_as_each_does_alone(sample_model, tmp_path):
    train(HELD_OUT).save(better := tmp_path / "better.h5")
    both = "-m", sample_model, "-m", better, "--errors", 3
    found = scores("-", *both, input=HELD_OUT.read_text("utf-8"))
    a, b = scores(HELD_OUT, "-m", sample_model), scores(HELD_OUT, "-m", better)
    assert found["a"] == a and found["b"]["f1"] == b["f1"]
    assert found["b"]["oov_rate"] == a["oov_rate"] > b["oov_rate"]
    lead = found["difference"]["f1"]
    assert 0 < lead["low"] < lead["value"] == b["f1"] - a["f1"] < lead["high"]
    assert len(found["mended"]) == 3 and found["sentences"] == 100
    rows = [line.split() for line in cli("evaluate", HELD_OUT, *both).stdout.splitlines()]
    assert ["f1", f"{a['f1']:.4f}", f"{b['f1']:.4f}"] in rows and ["mended", "gold", "A"] in rows
    assert [
        "f1",
        f"{lead['value']:+.4f}",
        f"{lead['low']:+.4f}",
        "to",
        f"{lead['high']:+.4f}",
    ] in rows


def test_a_tagger_is_no_better_than_itself(chunker):
    both = "-m", chunker, "-m", chunker, "--errors", 3
    found, none = scores(CHUNKS, *both), {"value": 0, "low": 0, "high": 0}
    assert found["difference"] == {"accuracy": none, "f1": none}
    assert found["mended"] == found["broke"] == []
    assert "f1 by type" in cli("evaluate", CHUNKS, *both).stdout


def test_the_stock_model_has_a_name_unless_a_file_has_it(
    stock_model, sample_model, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    assert scores(HELD_OUT, "-m", "stock", "-m", sample_model)["a"] == scores(HELD_OUT)
    (tmp_path / "stock").symlink_to(sample_model)
    assert scores(HELD_OUT, "-m", "stock") == scores(HELD_OUT, "-m", sample_model)


def test_no_flag_is_silently_ignored(chunker, sample_model):
    for flags, cause in [
        (["-m", chunker, "--predicted", SAMPLE], "either -m MODEL or --predicted"),
        (["--predicted", SAMPLE, "--user-dict", SAMPLE], "--user-dict is only for -m"),
        (["-m", chunker, "--vocabulary", SAMPLE], "--vocabulary is only for segmentation"),
        (["-m", chunker, "--task", "segment"], "a model for --task tag"),
        (["-m", sample_model, "-m", chunker], "a model for --task tag, not segment"),
        (["-m", chunker] * 3, "twice to compare two"),
    ]:
        assert cause in cli("evaluate", SAMPLE, *flags, status=2).stderr


@pytest.mark.parametrize("name, encoding", [("pku", "gbk"), ("cityu", "big5hkscs")])
def test_legacy_gold_files_score_as_their_twins(sample_model, corpora, name, encoding):
    gold = corpora / f"{name}_test_gold.utf8"
    legacy = scores(gold.with_suffix(f".{encoding}"), "--encoding", encoding, "-m", sample_model)
    # The CityU twins differ in a few characters.
    tolerance = 0 if name == "pku" else 1e-3
    assert legacy == pytest.approx(scores(gold, "-m", sample_model), rel=tolerance)
