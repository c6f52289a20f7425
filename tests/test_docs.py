"""The documentation's Python runs, and its reference pages leave nothing out."""

import re
import shutil
import sys

import pytest

import memm_mpi
from memm_mpi import limits
from memm_mpi.cli import command
from tests.support import CHUNKS, ROOT, run

PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")])


def scripts():
    """A page's blocks run as one script, except that each that uses MPI is a script of its own."""
    for page in PAGES:
        blocks = re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
        if alone := [block for block in blocks if "mpi4py" not in block]:
            yield pytest.param("\n".join(alone), None, id=page.name)
        for block in blocks:
            if block not in alone:
                yield pytest.param(block, 2, id=f"{page.name}-mpi", marks=pytest.mark.mpi)


def text_of(name):
    return (ROOT / "docs" / name).read_text("utf-8")


@pytest.mark.parametrize("script, ranks", list(scripts()))
def test_examples_run(script, ranks, sample_model, tmp_path):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    shutil.copy(sample_model, tmp_path / "model.h5")
    if "chunker.h5" in script:
        memm_mpi.train(CHUNKS, task="tag").save(tmp_path / "chunker.h5")
    (tmp_path / "example.py").write_text(script, "utf-8")
    run(sys.executable, "-X", "utf8", "example.py", ranks=ranks, cwd=tmp_path)


def test_every_flag_is_described():
    flags = {flag for each in command.commands.values() for p in each.params for flag in p.opts}
    described = set(re.findall(r"--[\w-]+", text_of("commands.md")))
    assert {flag for flag in flags if flag.startswith("--")} <= described


def test_every_public_name_is_described():
    classes = memm_mpi.Model, memm_mpi.Segmenter, memm_mpi.Tagger
    methods = {name for each in classes for name in vars(each) if not name.startswith("_")}
    assert {*memm_mpi.__all__, *methods} <= set(re.findall(r"\w+", text_of("python.md")))


LIMIT_ROWS = {
    "LINE_LENGTH": "A line of a file",
    "TAGS": "Tags",
    "TEMPLATES": "Templates",
    "TEMPLATE_WIDTH": "Symbols that one template reads",
    "TEMPLATE_OFFSET": "A template's offset",
    "NBEST": "`n` in n-best",
    "NBEST_CHARACTERS": "`n` times the text's length",
    "SOFT_WORD_LENGTH": "A soft or never word",
    "FORCED_WORD_LENGTH": "A forced word",
    "DELIMITER_LENGTH": "`--delimiter`",
    "THREADS": "`--threads`",
    "CELLS_ON_A_RANK": "Cells",
    "WEIGHT": "The size of a weight",
    "FILE_EXPANSION": "The size that an array",
}


@pytest.mark.parametrize("name", [name for name in vars(limits) if name.isupper()])
def test_each_limit_is_stated_in_its_own_row(name):
    row = rf"^\| {re.escape(LIMIT_ROWS[name])}[^|]*\| ([\d,]+) "
    assert re.findall(row, text_of("limits.md"), re.M) == [f"{getattr(limits, name):,}"]
