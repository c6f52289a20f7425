import pytest

from memm_mpi import Tagger, train
from tests.support import CHUNKS, INPUTS, cli, refusal


@pytest.mark.parametrize(
    "given, expected",
    [
        ("the DT\ntrain NN\n\n\n. .", "the DT B-NP\ntrain NN I-NP\n\n. . O\n\n"),
        ("\ufeffNew York\tNNP\tX \r\n", "New York\tNNP\tX\tB-NP\n\n"),
        ("", ""),
    ],
)
def test_the_tag_is_appended(chunker, given, expected):
    assert cli("tag", "-m", chunker, input=given).stdout == expected


def test_nbest_with_probabilities(chunker):
    output = cli("tag", "-m", chunker, "--nbest", 2, "--probabilities", input="the DT\n").stdout
    ranked = Tagger.load(chunker).nbest([("the", "DT")], 2)
    assert output == "".join(
        f"# {rank} {p:.6g}\nthe DT {tag}/{p:.6f}\n\n" for rank, ([tag], p) in enumerate(ranked)
    )


@pytest.mark.parametrize(
    "given, cause",
    [
        ("\nthe\ntrain\n", "line 2: the model reads rows of width 2, not 1"),
        ("the DT\ntrain NN\n\nleft\n", "line 4: expected 2 columns"),
    ],
)
def test_wrong_widths(chunker, given, cause):
    assert cause in refusal("tag", "-m", chunker, input=given)


def warnings_of(model, *files):
    notes = cli("tag", "-m", model, *files).stderr.splitlines()
    return [note for note in notes if note.startswith("memm-mpi: warning")]


@pytest.mark.parametrize("tokens", ["我在北京", ["我们", "在", "北京", "工作"]])
def test_running_text_gets_a_warning(tmp_path, write, tokens):
    train([list(zip(tokens, "XYZX", strict=True))], task="tag").save(model := tmp_path / "model.h5")
    raw = INPUTS / "reported" / "raw_sentences.txt"
    spaced, columns = write("我 在\n"), write("他\n去\n")
    first, second = warnings_of(model, raw, spaced, columns)
    assert f"{raw} may be running text: its tokens are far longer" in first
    assert f"{spaced} may be running text: its last column" in second


def test_spaced_words_are_not_taken_for_feature_columns(chunker, write):
    spaced = write("the train\n")
    (warning,) = warnings_of(chunker, CHUNKS, spaced)
    assert f"{spaced} may be running text: its feature columns" in warning


def test_the_wrong_kind_of_model(chunker, sample_model):
    assert "memm-mpi segment" in refusal("tag", "-m", sample_model)
    assert "memm-mpi tag" in refusal("segment", "-m", chunker)
