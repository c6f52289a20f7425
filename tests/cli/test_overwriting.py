"""A slip on the command line costs no file."""

import shutil

import pytest

from memm_mpi import Model
from tests.support import HELD_OUT, SAMPLE, cli, only_error, refusal

REDIRECTIONS = {"<": ("stdin", "r"), ">>": ("stdout", "a")}


@pytest.fixture
def folder(sample_model, tmp_path):
    for name in ("model.h5", "sample-model.h5"):
        shutil.copy(sample_model, tmp_path / name)
    shutil.copy(SAMPLE, tmp_path / "text.txt")
    (tmp_path / "hard.txt").hardlink_to(tmp_path / "text.txt")
    (tmp_path / "soft.h5").symlink_to("model.h5")
    return tmp_path


def shell(command, *, cwd, **options):
    """A command, with at most one redirection at its end."""
    *arguments, sign, name = command.split()
    if sign not in REDIRECTIONS:
        return cli(*arguments, sign, name, cwd=cwd, **options)
    stream, mode = REDIRECTIONS[sign]
    with (cwd / name).open(mode) as file:
        return cli(*arguments, cwd=cwd, **{stream: file}, **options)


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
        ("featurize text.txt --init model.h5 -o model.h5", "would overwrite"),
        ("featurize text.txt --init soft.h5 -o model.h5", "would overwrite"),
        ("train text.txt --init model.h5", "would overwrite the --init model"),
        ("train --init sample-model.h5", "would overwrite the --init model"),
        ("train text.txt -o hard.txt", "would overwrite"),
        ("train - -o text.txt < text.txt", "would overwrite"),
        ("train /dev/stdin -o text.txt < text.txt", "would overwrite"),
        ("train - --checkpoint text.txt < text.txt", "would overwrite"),
        ("train - -o text.txt < /dev/null", "may be the one on standard input"),
        ("convert - --to text -o text.txt < text.txt", "would overwrite"),
        ("convert text.txt --to words >> text.txt", "would overwrite"),
        ("train text.txt --checkpoint new.h5 --stop-file new.h5", "would overwrite"),
        ("train text.txt --checkpoint new.h5 --stop-file sample-model.h5", "not an empty file"),
    ],
)
def test_it_is_refused_and_nothing_changes(command, cause, folder):
    before = {path: path.read_bytes() for path in folder.iterdir()}
    assert cause in only_error(shell(command, status=1, cwd=folder))
    assert {path: path.read_bytes() for path in folder.iterdir()} == before


def test_a_model_named_as_the_output_is_fine_tuned_in_place(folder):
    cli("train", HELD_OUT, "--init", "model.h5", "-o", "model.h5", "--max-iter", 2, cwd=folder)
    assert Model.load(folder / "model.h5").training["iterations"] == 2


@pytest.mark.parametrize("source", ["text.txt", "< text.txt"])
def test_text_is_segmented_in_place(source, folder):
    (folder / "text.txt").write_text("我们喜欢他\n", "utf-8")
    shell(f"segment -m model.h5 -o text.txt {source}", cwd=folder)
    assert (folder / "text.txt").read_text("utf-8") == "我们  喜欢  他\n"


def test_segment_does_not_read_its_own_output(sample_model, write):
    text = write("今天天气很好\n")
    with text.open("a") as appended:
        message = refusal("segment", "-m", sample_model, text, stdout=appended)
    assert "would overwrite" in message and text.read_text("utf-8") == "今天天气很好\n"


def test_a_plot_does_not_replace_its_model(sample_model, tmp_path):
    (path := tmp_path / "model.png").write_bytes(sample_model.read_bytes())
    assert "would overwrite" in refusal("inspect", path, "--plot", path)
