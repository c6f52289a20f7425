import csv
import io
import json
import math

import h5py
import pytest
from matplotlib.image import imread

from memm_mpi import Model, Segmenter, Tagger, train
from memm_mpi.cli.rendering import json_line
from memm_mpi.inspection.explanation import explain
from memm_mpi.inspection.plot import plot_model
from tests.decoding.reference import Reference, bmes, unescaped
from tests.support import CHUNKS, HELD_OUT, OWN_KERNELS, SAMPLE, cli, refusal

HOSTILE = ["a\tb", '"c', "d\\t", "\x1b[31m", "e\u2028f", "[bold]", "$\\x$", "\u202e", "\ud83d"]


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    path = tmp_path_factory.mktemp("inspection") / "model.h5"
    train(SAMPLE, templates="classic", dev=HELD_OUT).save(path)
    return path


@pytest.fixture(scope="module")
def reference(path):
    return Reference(path, "factored", 1)


def test_the_description(path):
    summary = json.loads(cli("inspect", path, "--json").stdout)
    assert (summary["format_version"], summary["ranks"], len(summary["templates"])) == (1, 1, 9)
    assert summary["corpus"]["sentences"] == len(SAMPLE.read_text("utf-8").splitlines())
    assert summary["transitions"]["B"]["S"] is None and summary["iterations"] > 0
    text = cli("inspect", path).stdout
    assert summary["corpus"]["files"][0]["sha256"] in text and f"{summary['objective']:.2f}" in text


def test_the_dump_is_the_files_weights(path, reference):
    with h5py.File(path) as file:
        table = file["tables/1"]
        names = [name.decode() for name in table.attrs["templates"]]
        stored = {
            (name, "<pad>" if code == 0xFFFFFFFF else chr(code), tag): weight
            for (code,), row in zip(table["values"][:].tolist(), table["weights"][:], strict=True)
            for name, cell in zip(names, row.tolist(), strict=True)
            for tag, weight in zip("BMES", cell, strict=True)
            if weight
        }
    assert {k: w for k, w in reference.weights.items() if k[0] in names} == pytest.approx(stored)


def test_top(path, reference):
    top = json.loads(cli("inspect", path, "--top", 3, "--json").stdout)
    for tag in "BMES":
        weights = [w for k, w in reference.weights.items() if k[2] == tag and k[0] != "transition"]
        found = [reference.weights[each["template"], each["value"], tag] for each in top[tag]]
        assert found == sorted(weights, reverse=True)[:3]
    assert top["S"][0]["value"] in cli("inspect", path, "--top", 1).stdout


def test_explain(path, reference):
    text = "今天天气很好"
    positions = json.loads(cli("inspect", path, "--explain", text, "--json").stdout)
    cuts = Segmenter.load(path).nbest(text, 32)
    assert "".join(each["tag"] for each in positions) == bmes(cuts[0][0])
    for at, each in enumerate(positions):
        share = sum(p for words, p in cuts if bmes(words)[at] == each["tag"])
        assert each["probability"] == pytest.approx(share)
        leads = [
            reference.weights.get((*feature, each["tag"]), 0)
            - reference.weights.get((*feature, each["rival"]), 0)
            for feature in reference.features(text, at)
        ]
        found = [feature["weight"] for feature in each["features"]]
        assert found == pytest.approx(sorted(leads, reverse=True)[:3])


def test_explaining_odd_texts():
    model = train(SAMPLE, max_iter=3)
    assert list(explain(model, "")) == list(explain(model, " ")) == []
    assert [each["token"] for each in explain(model, "好 🇨🇳")] == [*"好🇨🇳"]


def test_explaining_a_tagger():
    model, rows = train(CHUNKS, task="tag"), [("1/2", "CD"), ("lake", "NN")]
    positions = list(explain(model, "1/2/CD lake/NN"))
    assert [each["tag"] for each in positions] == Tagger(model).tag(rows)
    assert [each["probability"] for each in positions] == Tagger(model).probabilities(rows)
    assert list(explain(model, "")) == []


def test_users_text_breaks_no_output(tmp_path):
    train([[(each, each) for each in HOSTILE]], task="tag").save(path := tmp_path / "model.h5")
    views = [], ["--top", 99], ["--explain", "\x1b[31m [bold]"], ["--json"], ["--dump"]
    *_, summary, dump = outputs = [cli("inspect", path, *view).stdout for view in views]
    assert all("[bold]" in text and not set(text) & set("\x1b\u2028\u202e") for text in outputs)
    assert sorted(json.loads(summary)["tags"]) == sorted(HOSTILE)
    rows = list(csv.reader(io.StringIO(dump), delimiter="\t"))[1:]
    values = {row[1].encode().decode("unicode_escape") for row in rows if row[0] == "c0[0]"}
    assert {len(row) for row in rows} == {4} and values == set(HOSTILE)


def test_the_dump_holds_no_formula(tmp_path):
    texts = ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\\x3d", "a=b", "-湖", "湖"]
    train([[(each, each) for each in texts]], task="tag").save(path := tmp_path / "model.h5")
    _, *rows = csv.reader(io.StringIO(cli("inspect", path, "--dump").stdout), delimiter="\t")
    assert not any(field.lstrip().startswith(tuple("=+-@")) for row in rows for field in row[:3])
    assert {unescaped(row[2]) for row in rows} == set(texts)
    assert min(float(row[3]) for row in rows) < 0


def test_json_has_no_infinity_or_nan(path):
    line = json_line({"NaN": [math.nan, -math.inf, 0.1, "Infinity"]})
    assert line == '{"NaN": [null, null, 0.1, "Infinity"]}\n'
    model = Model.load(path)
    model.training["settings"]["tol"] = math.inf
    assert model.summary()["settings"]["tol"] is None


def test_plot(path, tmp_path):
    cli("inspect", path, "--plot", tmp_path / "run.png")
    assert imread(tmp_path / "run.png").std() > 0.1
    assert ".png, .svg or .pdf" in refusal("inspect", path, "--plot", tmp_path / "run.jpg")


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize(
    "tags", [pytest.param(["x"], marks=OWN_KERNELS), ["$\\x$", "名词", "\x1b", "\ud83d"]]
)
def test_plotting_a_tagger(tmp_path, tags):
    plot_model(train([[("a", tag) for tag in tags]], task="tag"), tmp_path / "run.svg")
    assert "Transition weights" in (tmp_path / "run.svg").read_text("utf-8")
