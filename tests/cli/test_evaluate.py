import json

import pytest

from tests.support import HELD_OUT, SAMPLE, cli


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
    assert "1      B-NEW  B-VP" in cli("evaluate", gold, "-m", chunker, "--errors", 5).stdout


def test_no_flag_is_silently_ignored(chunker):
    for flags, cause in [
        (["-m", chunker, "--predicted", SAMPLE], "either -m MODEL or --predicted"),
        (["--predicted", SAMPLE, "--user-dict", SAMPLE], "--user-dict is only for -m"),
        (["-m", chunker, "--vocabulary", SAMPLE], "--vocabulary is only for segmentation"),
        (["-m", chunker, "--task", "segment"], "a model for --task tag"),
    ]:
        assert cause in cli("evaluate", SAMPLE, *flags, status=2).stderr


@pytest.mark.parametrize("name, encoding", [("pku", "gbk"), ("cityu", "big5hkscs")])
def test_legacy_gold_files_score_as_their_twins(sample_model, corpora, name, encoding):
    gold = corpora / f"{name}_test_gold.utf8"
    legacy = scores(gold.with_suffix(f".{encoding}"), "--encoding", encoding, "-m", sample_model)
    # The CityU twins differ in a few characters.
    tolerance = 0 if name == "pku" else 1e-3
    assert legacy == pytest.approx(scores(gold, "-m", sample_model), rel=tolerance)
