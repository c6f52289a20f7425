"""What all commands share, and corpora as they read them."""

import gzip
import re
import sys

import pytest

from tests.support import INPUTS, MEMM_MPI, SAMPLE, cli, refusal, run

COMMANDS = ["train", "featurize", "segment", "tag", "evaluate", "convert", "inspect", "doctor"]
EXPECTED = (INPUTS / "expected.columns").read_text("utf-8")
ENCODED = sorted((INPUTS / "same").glob("words.*"))
CAUSES = {
    "bad_bytes_line_3.txt": "not valid utf-8",
    "blank.txt": "no sentences",
    "illegal_run_line_5.txt": "follow",
    "missing_tag_line_3.txt": "tag missing",
    "unknown_tag_line_4.txt": "tag",
    "unsegmented.txt": "unsegmented",
}


@pytest.mark.parametrize("name", COMMANDS)
def test_help_has_an_example(name):
    assert re.search(f"Example:\n.*memm-mpi {name}", cli(name, "--help").stdout)


def test_light_commands_load_no_compiler(sample_model, tmp_path):
    env = dict.fromkeys(["NUMBA_CACHE_DIR", "XDG_CACHE_HOME"], tmp_path)
    for arguments in ["--help"], ["convert", SAMPLE], ["inspect", sample_model]:
        result = run(sys.executable, "-X", "importtime", "-m", "memm_mpi", *arguments, env=env)
        assert "click" in result.stderr and not re.search("numba|llvmlite|mpi4py", result.stderr)


def test_every_form_converts_to_the_same_columns():
    paths = sorted({*(INPUTS / "same").iterdir()} - {*ENCODED})
    assert len(paths) > 15 and cli("convert", *paths).stdout == EXPECTED * len(paths)


@pytest.mark.parametrize("path", ENCODED, ids=lambda path: path.name)
def test_other_encodings_must_be_named(path):
    assert cli("convert", path, "--encoding", path.suffix[1:]).stdout == EXPECTED
    assert re.search(f"{path.name}.*--encoding", refusal("convert", path))


@pytest.mark.parametrize("path", sorted((INPUTS / "refused").iterdir()), ids=lambda path: path.name)
def test_bad_corpora_are_refused(path, tmp_path):
    line = "".join(f", line {number}" for number in re.findall(r"line_(\d+)", path.name))
    assert re.search(
        f"{path.name}{line}: .*{CAUSES[path.name]}", refusal("train", path, cwd=tmp_path)
    )
    assert not list(tmp_path.iterdir())


def test_conversions_through_pipes_and_gzip(tmp_path):
    words = "去  Blue  Fern  吃饭\n"
    (tmp_path / "in").write_bytes(gzip.compress(cli("convert", "-", input=words).stdout.encode()))
    assert cli("convert", tmp_path / "in", "--to", "words").stdout == words
    assert cli("convert", tmp_path / "in", "--to", "text").stdout == "去Blue Fern吃饭\n"


def test_an_output_file_is_replaced_only_when_whole(tmp_path):
    (output := tmp_path / "out.txt").write_text("old")
    refusal("convert", SAMPLE, INPUTS / "refused" / "blank.txt", "-o", output)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_appending_through_dev_stdout(tmp_path):
    (log := tmp_path / "log").write_text("old\n")
    script = '"$0" convert - --to words -o /dev/stdout >> "$1"'
    run("sh", "-c", script, MEMM_MPI, log, input="ab cd\n")
    assert log.read_text() == "old\nab  cd\n"


@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
def test_unwritable_standard_output(redirection):
    result = run("sh", "-c", f'"$0" convert "$1" {redirection}', MEMM_MPI, SAMPLE, status=1)
    assert re.fullmatch("memm-mpi: error: cannot write the output: .*\n", result.stderr)


def test_errors_do_not_pass_on_terminal_codes():
    assert "cannot read \\x1b[2J\\n.h5" in refusal("inspect", "\x1b[2J\n.h5")
