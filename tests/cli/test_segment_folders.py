import gzip

import pytest

from tests.support import cli, refusal

TEXT, WORDS = "天气很好\n".encode(), "天气  很  好\n".encode()


@pytest.fixture
def command(sample_model):
    return "segment", "-m", sample_model


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "in").joinpath("新 闻").mkdir(parents=True)
    (folder / "a.txt").write_bytes(TEXT)
    (folder / "empty").touch()
    (folder / ".DS_Store").write_bytes(b"\0\xff")
    (folder / "新 闻" / "b.txt.gz").write_bytes(gzip.compress(TEXT * 2))
    return folder


def contents(folder):
    files = filter(lambda path: path.is_file(), folder.rglob("*"))
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def test_a_folder_is_mirrored(command, folder, tmp_path):
    (folder / "loop").symlink_to(folder)
    output = tmp_path / "new" / "out"
    assert "loop is left out" in cli(*command, folder, "-o", output).stderr
    first = contents(output)
    cli(*command, folder, "-o", output)
    assert contents(output) == first
    assert gzip.decompress(first.pop("新 闻/b.txt.gz")) == WORDS * 2
    assert first == {"a.txt": WORDS, "empty": b""}


def test_a_file_that_is_not_text_stops_it_with_nothing_lost(command, folder, tmp_path):
    (folder / "b.png").write_bytes(b"\x89PNG\r\n")
    (output := tmp_path / "out").mkdir()
    (output / "b.png").write_bytes(b"earlier")
    assert "b.png, line 1: not valid utf-8 text" in refusal(*command, folder, "-o", output)
    assert contents(output) == {"a.txt": WORDS, "b.png": b"earlier"}


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("in", "give -o FOLDER"),
        ("in -o -", "give -o FOLDER"),
        ("in in/a.txt -o out", "must be the only input"),
        ("in -o in/a.txt", "-o must be one"),
        ("in -o in", "would lie in the input folder"),
        ("in -o in/out", "would lie in the input folder"),
        ("in -o alias", "would lie in the input folder"),
        ("links -o in", "would overwrite"),
        ("in -o words --user-dict words/a.txt", "would overwrite"),
        ("bare -o out", "no files in it"),
    ],
)
def test_refusals_change_nothing(command, folder, tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    for name in "links", "words", "bare":
        (tmp_path / name).mkdir()
    (tmp_path / "alias").symlink_to(folder)
    (tmp_path / "links" / "a.txt").symlink_to(folder / "a.txt")
    (tmp_path / "words" / "a.txt").write_bytes(TEXT)
    before = contents(tmp_path)
    assert cause in refusal(*command, *arguments.split())
    assert contents(tmp_path) == before
