import pytest

from memm_mpi import Tagger
from tests.support import cli, refusal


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


def test_the_wrong_kind_of_model(chunker, sample_model):
    assert "memm-mpi segment" in refusal("tag", "-m", sample_model)
    assert "memm-mpi tag" in refusal("segment", "-m", chunker)
