"""What docs/architecture.md says of the code is true."""

import ast
import re
import shutil
import sys

import pytest

from tests.support import ROOT, run

PACKAGE = ROOT / "memm_mpi"


def layers():
    """From the top down."""
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    table = page.partition("| Package |")[2].partition("\n\n")[0]
    return [re.findall(r"`(\w+)`", row.split("|")[1]) for row in table.splitlines()[2:]]


def test_imports_point_down():
    depths = {name: depth for depth, names in enumerate(layers()) for name in names}
    upward = []
    for path in PACKAGE.rglob("*.py"):
        own = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            match = isinstance(node, ast.ImportFrom) and re.match(r"memm_mpi\.(\w+)", node.module)
            is_entry = own in ("__init__", "__main__")
            if match and not is_entry and depths.get(match[1], 99) < depths.get(own, 99):
                upward.append((path.name, node.module))
    assert len(depths) > 12 and set(upward) == {("model.py", "memm_mpi.stock")}


NEW_PARTS = {
    ("TEXT_COLUMNS", "features/text/parity.py"): """
from typing import NamedTuple
from memm_mpi.features.text.provider import UNUSED, Provider
from memm_mpi.kernels import inline

class State(NamedTuple):
    first_row: int

@inline
def derive(state, fold, codes, columns, at, scratch):
    if state.first_row != UNUSED:
        for i in range(len(codes)):
            columns[state.first_row, at + i] = codes[i] % 2

class Parity(Provider):
    names, State, derive = ("parity",), State, derive

    def state(self, first_row, used, folding):
        return State(first_row)

PROVIDER = Parity
""",
    ("MODEL_TYPES", "training/objective/losses/loose.py"): """
from dataclasses import replace
from memm_mpi.training.objective.losses import crf

LOSS = replace(crf.LOSS, transition_penalty=0.1)
""",
    ("FORMATS", "corpus/formats/plus.py"): """
from memm_mpi.corpus.formats.format import LINE_END, Format
from memm_mpi.corpus.segmented import Segmented

FORMAT = Format(
    "plus",
    lambda opening: False,
    LINE_END,
    lambda opening, block: block,
    lambda block: Segmented.from_text(block.text.replace("+", " ")),
)
""",
}
PROGRAM = """
import memm_mpi
options = {"format": "plus", "templates": "parity.txt", "model_type": "loose"}
memm_mpi.train("corpus.txt", **options).save("model.h5")
print(*memm_mpi.Segmenter.load("model.h5").cut("丂丄七丅丅"), memm_mpi.Model.load("model.h5"))
"""


@pytest.mark.slow
def test_a_column_a_loss_and_a_format_are_each_a_file_and_a_line(tmp_path):
    package = shutil.copytree(PACKAGE, tmp_path / "memm_mpi")
    for (registered_in, path), source in NEW_PARTS.items():
        (package / path).write_text(source, "utf-8")
        with (package / "registry.py").open("a") as registry:
            registry.write(f"{registered_in} += ({(package / path).stem!r},)\n")
    # Even code points come in pairs, and odd ones stand alone.
    (tmp_path / "corpus.txt").write_text("一一+丁+丁+一一\n丁+一一+丁\n" * 5, "utf-8")
    (tmp_path / "parity.txt").write_text("parity[0]\n")
    result = run(sys.executable, "-X", "utf8", "-c", PROGRAM, cwd=tmp_path)
    assert result.stdout.startswith("丂丄 七 丅 丅 <Model: loose")
