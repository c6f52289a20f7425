"""A slip on the command line costs no file."""

import shutil

import pytest

from tests.support import SAMPLE, refusal


@pytest.mark.parametrize(
    "command, cause",
    [
        ("segment -m model.h5 -o ./model.h5", "would overwrite"),
        ("segment -m model.h5 --user-dict text.txt -o text.txt", "would overwrite"),
        ("tag -m model.h5 -o model.h5", "would overwrite"),
        ("convert text.txt --to text -o text.txt", "would overwrite"),
        ("train text.txt -o text.txt", "would overwrite"),
        ("train text.txt -o new.h5 --checkpoint model.h5", "is not a memm-mpi checkpoint"),
        ("train text.txt -o -", "cannot go to standard output"),
    ],
)
def test_it_is_refused_and_nothing_changes(command, cause, sample_model, tmp_path):
    shutil.copy(sample_model, tmp_path / "model.h5")
    shutil.copy(SAMPLE, tmp_path / "text.txt")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert cause in refusal(*command.split(), cwd=tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
