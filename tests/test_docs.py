"""The documentation's Python runs, its links hold, and its reference pages leave nothing out."""

import re
import shutil
import sys

import pytest

import memm_mpi
from memm_mpi import jieba, limits
from memm_mpi.cli import command
from tests.support import ROOT, run

PAGES = sorted([*ROOT.glob("README*.md"), *ROOT.glob("docs/*.md")])
RECIPES = ROOT / "docs" / "recipes.md"
SAMPLE_AS_STOCK = """
import functools, memm_mpi
memm_mpi.Segmenter.load = functools.partial(memm_mpi.Segmenter.load, "model.h5")
"""


def blocks_of(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def scripts():
    """A page's blocks run as one script, except that each that uses MPI is a script of its own."""
    for page in PAGES:
        blocks = [] if page == RECIPES else blocks_of(page)
        if alone := [block for block in blocks if "mpi4py" not in block]:
            prelude = SAMPLE_AS_STOCK if page.name == "jieba.md" else ""
            yield pytest.param("\n".join([prelude, *alone]), None, id=page.name)
        for block in blocks:
            if block not in alone:
                yield pytest.param(block, 2, id=f"{page.name}-mpi", marks=pytest.mark.mpi)


def recipes():
    """Each is a script of its own. One that starts workers runs once for each way to start them."""
    for number, block in enumerate(blocks_of(RECIPES), 1):
        if "multiprocessing" not in block:
            yield pytest.param(block, id=str(number))
            continue
        for method in "fork", "spawn":
            prelude = f"import multiprocessing as m; m.set_start_method({method!r}, force=True)\n"
            yield pytest.param(prelude + block, id=f"{number}-{method}")


def text_of(name):
    return (ROOT / "docs" / name).read_text("utf-8")


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)


def anchors_of(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("script, ranks", list(scripts()))
def test_examples_run(script, ranks, sample_model, tmp_path):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    shutil.copy(sample_model, tmp_path / "model.h5")
    (tmp_path / "example.py").write_text(script, "utf-8")
    run(sys.executable, "-X", "utf8", "example.py", ranks=ranks, cwd=tmp_path)


@pytest.mark.parametrize("script", list(recipes()))
def test_recipes_run_without_a_user_warning(script, sample_model, tmp_path):
    shutil.copy(sample_model, tmp_path / "model.h5")
    (tmp_path / "recipe.py").write_text(script, "utf-8")
    run(sys.executable, "-W", "error::UserWarning", "recipe.py", cwd=tmp_path)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_heading(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors_of(target), f"{name}#{anchor}"


def test_the_readme_lists_every_page():
    table = prose_of(ROOT / "README.md").partition("## Documentation")[2]
    listed = set(re.findall(r"\(docs/([\w-]+\.md)", table))
    assert listed == {page.name for page in ROOT.glob("docs/*.md")}


def test_every_flag_is_described():
    flags = {flag for each in command.commands.values() for p in each.params for flag in p.opts}
    described = set(re.findall(r"--[\w-]+", text_of("commands.md")))
    assert {flag for flag in flags if flag.startswith("--")} <= described


def test_every_public_name_is_described():
    classes = memm_mpi.Model, memm_mpi.Segmenter, memm_mpi.Tagger
    methods = {name for each in classes for name in vars(each) if not name.startswith("_")}
    assert {*memm_mpi.__all__, *methods} <= set(re.findall(r"\w+", text_of("python.md")))
    assert set(jieba.__all__) <= set(re.findall(r"`(\w+)\(", text_of("jieba.md")))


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
    "GAZETTEER_ENTRY_LENGTH": "An entry of a tagger",
    "DELIMITER_LENGTH": "`--delimiter`",
    "SPOTS": "`--spots`",
    "THREADS": "`--threads`",
    "CELLS_ON_A_RANK": "Cells",
    "AMOUNT": "A ready-made attribute's value",
    "WEIGHT": "The size of a weight",
    "FILE_EXPANSION": "The size that an array",
}


@pytest.mark.parametrize("name", [name for name in vars(limits) if name.isupper()])
def test_each_limit_is_stated_in_its_own_row(name):
    row = rf"^\| {re.escape(LIMIT_ROWS[name])}[^|]*\| ([\d,]+) "
    assert re.findall(row, text_of("limits.md"), re.M) == [f"{getattr(limits, name):,}"]
