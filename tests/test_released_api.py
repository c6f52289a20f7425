"""A program written against release 0.1.0 (07fbf49): every public name, argument, command and flag.

It passes on that release, and must pass on every later one. Change the package, not this file.
"""

import json
import logging
import os
import pickle
import shlex
import shutil
import signal
import sys
from pathlib import Path
from unittest.mock import patch

import pytest
from pytest import approx

import memm_mpi
from memm_mpi import (
    FileFormatError,
    InputError,
    MemmError,
    Model,
    Progress,
    Segmenter,
    Tagger,
    train,
)
from memm_mpi.cli import main
from tests.support import CHUNKS, HELD_OUT, SAMPLE, run

TEXT, WORDS = "今天天气很好", ["今天", "天气", "很", "好"]
ROWS, TAGS = [("the", "DT"), ("train", "NN"), ("left", "VBD")], ["B-NP", "I-NP", "B-VP"]
COLUMNS = "湖\tB\n水\tE\n清\tS\n\n"
FORMS = {
    "words": "湖水  清\n",
    "columns": COLUMNS,
    "inline": "湖/B 水/E 清/S\n",
    "pos": "湖水/n 清/a\n",
    "conllu": "1\t湖水\t_\tNOUN\t_\t_\t2\tnsubj\t_\t_\n2\t清\t_\tADJ\t_\t_\t0\troot\t_\t_\n\n",
}


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    train(corpus=SAMPLE).save(path=folder / "segmenter.h5")
    train(CHUNKS, task="tag").save(folder / "tagger.h5")
    shutil.copy(HELD_OUT, folder / "corpus.txt")
    shutil.copy(CHUNKS, folder / "chunks.txt")
    texts = {
        "corpus.gb": HELD_OUT.read_text("utf-8"),
        "dev.gb": "湖水  很  清\n",
        "text.txt": f"{TEXT}\n",
        "text.gb": f"{TEXT}\n",
        "gold.txt": "今天  天气  很  好\n",
        "gold.gb": "今天  天气  很  好\n",
        "wrong.gb": "今天  天气  很好\n",
        "words.txt": "今天\n天气\n",
        "user.txt": "天天气\n",
        "user.gb": "天天气\n",
        "rows.txt": "the DT\ntrain NN\nleft VBD\n",
        "rows.gb": "湖 NN\n",
        "own.template": "char[0]\nchar[-1,0]\n",
    }
    for name, text in texts.items():
        (folder / name).write_text(text, "gb18030" if name.endswith(".gb") else "utf-8")
    return folder


@pytest.fixture(autouse=True)
def working_folder(files, tmp_path, monkeypatch):
    shutil.copytree(files, tmp_path / "work")
    monkeypatch.chdir(tmp_path / "work")


@pytest.fixture
def command(capfd):
    """Runs the entry point in this process and gives its output. What it sets up is undone."""
    logger = logging.getLogger("memm_mpi")
    level = logger.level
    numbers = signal.SIGINT, signal.SIGTERM, signal.SIGPIPE, signal.SIGUSR1
    handlers = {number: signal.getsignal(number) for number in numbers}

    def command(line, stdin=os.devnull, status=0):
        capfd.readouterr()
        with (
            Path(stdin).open() as stream,
            patch.multiple(sys, argv=["memm-mpi", *shlex.split(line)], stdin=stream),
            patch.object(logger, "handlers", []),
            patch.dict(os.environ),
            pytest.raises(SystemExit) as end,
        ):
            main()
        printed = capfd.readouterr()
        assert end.value.code == status, printed.err
        return json.loads(printed.out) if "--json" in line else printed.out

    yield command
    logger.setLevel(level)
    for number, handler in handlers.items():
        signal.signal(number, handler)


def summary_of(path):
    return Model.load(path=path).summary()


def as_flags(options):
    return " ".join(f"--{name.replace('_', '-')} {value}" for name, value in options.items())


def test_names_and_errors():
    names = "FileFormatError InputError MemmError Model Progress Segmenter Tagger train"
    assert set(names.split()) <= set(memm_mpi.__all__)
    assert issubclass(InputError, MemmError) and issubclass(InputError, ValueError)
    assert issubclass(FileFormatError, MemmError)
    with pytest.raises(FileFormatError, match="not a memm-mpi model"):
        Model.load("corpus.txt")
    with pytest.raises(InputError, match="l2"):
        train("corpus.txt", l2=-1)
    with pytest.raises(MemmError, match="cannot write"):
        Model.load("tagger.h5").save("missing/model.h5")


def test_segmenter():
    segmenter = Segmenter(model=Model.load("segmenter.h5"), rules=["numbers", "ascii", "links"])
    assert segmenter.cut(text=TEXT) == segmenter.lcut(text=TEXT) == WORDS
    assert segmenter.cut_batch(texts=[TEXT, ""]) == [WORDS, []]
    assert segmenter.tokenize(text="天气 好") == [("天气", 0, 2), (" ", 2, 3), ("好", 3, 4)]
    cuts = segmenter.nbest(text=TEXT, n=32)  # All that six characters have.
    assert cuts[0][0] == WORDS and sum(probability for _, probability in cuts) == approx(1)
    first_word = sum(probability for words, probability in cuts if words[0] == WORDS[0])
    assert segmenter.probabilities(text=TEXT)[0] == approx(first_word)
    assert segmenter.nbest(TEXT, 1)[0][0] == WORDS


def test_segmenter_rules_and_dictionaries():
    link = "https://example.org/a?b=1"
    assert Segmenter.load("segmenter.h5").cut(link) == [link]
    segmenter = Segmenter.load(path="segmenter.h5", rules=[])
    assert segmenter.cut(link) != [link]
    segmenter.add_word(word="气很", freq=5, tag="n", force=True)
    assert "气很" in pickle.loads(pickle.dumps(segmenter)).cut(TEXT)
    segmenter.del_word(word="气很")
    assert segmenter.cut(TEXT) == WORDS
    segmenter.add_word("天气", 0, "n")
    assert "天气" not in segmenter.cut(TEXT)
    segmenter.load_userdict(path="user.gb", force=True, encoding="gb18030")
    assert "天天气" in segmenter.cut(TEXT)


def test_tagger():
    tagger = Tagger.load(path="tagger.h5")
    assert tagger.tag(rows=ROWS) == Tagger(model=Model.load("tagger.h5")).tag(ROWS) == TAGS
    assert pickle.loads(pickle.dumps(tagger)).tag_batch(sentences=[ROWS, []]) == [TAGS, []]
    assert tagger.probabilities(rows=ROWS, tags=TAGS) == approx(tagger.probabilities(ROWS))
    best, second = tagger.nbest(rows=ROWS[:1], n=2)
    assert best[0] == tagger.tag(ROWS[:1]) and best[1] > second[1]
    assert tagger.probabilities(ROWS[:1], second[0]) == approx([second[1]])


def test_training_from_memory_and_from_several_files():
    steps = []
    model = train([["湖水", "很", "清"], ["天", "很", "蓝"]], comm=None, progress=steps.append)
    assert Segmenter(model).cut("湖水很清") == ["湖水", "很", "清"]
    last = steps[-1]
    fields = "iteration", "objective", "gradient_norm", "seconds", "dev_score"
    assert last == Progress(**{name: getattr(last, name) for name in fields})
    assert last == Progress(*(getattr(last, name) for name in fields))
    assert (last.iteration, last.dev_score) == (model.summary()["iterations"], None)
    assert last.objective < steps[0].objective
    tagger = Tagger(train([[("a", "X"), ("b", "Y"), ("c", "Z")]], task="tag"))
    assert tagger.tag(["a", "b", "c"]) == ["X", "Y", "Z"]
    assert train(["corpus.txt", Path("gold.txt")]).summary()["corpus"]["sentences"] == 101


@pytest.mark.mpi
def test_training_on_a_communicator():
    program = """
from mpi4py import MPI
import memm_mpi
assert memm_mpi.train("corpus.txt", comm=MPI.COMM_WORLD).summary()["ranks"] == 2
"""
    run(sys.executable, "-m", "mpi4py", "-c", program, ranks=2)


def test_the_summary_keeps_its_keys(command):
    keys = """format_version task model_type tags templates rows weights known_words listed_words
    margin temperature transitions version corpus settings objective iterations kept_iteration
    history ranks threads seconds bytes_sent stopped"""
    summary = command("inspect segmenter.h5 --json")
    assert set(keys.split()) <= set(summary) and summary == summary_of("segmenter.h5")


@pytest.mark.parametrize(
    "options",
    [
        {"model_type": "factored", "pairs": "all", "optimizer": "lbfgs", "partition": "root"},
        {"model_type": "memm", "pairs": "observed", "partition": "sharded", "l1": 0.1},
        {"model_type": "crf", "optimizer": "scipy", "l2": 0.5, "tol": 0.01, "min_count": 2},
        {"task": "segment", "format": "words", "dev_fraction": 0.2, "max_iter": 3},
    ],
)
def test_training_options_as_keywords_and_flags(command, options):
    by_keyword = train("corpus.txt", templates="classic", threads=1, **options).summary()
    command(f"train corpus.txt --templates classic --threads 1 {as_flags(options)}")
    by_flag = summary_of("model.h5")
    assert options.items() <= by_flag["settings"].items()
    assert (by_flag["objective"], by_flag["threads"]) == (by_keyword["objective"], 1)


def test_training_options_that_name_files(command):
    options = {"encoding": "gb18030", "dev": "dev.gb", "templates": "default"}
    by_keyword = train("corpus.gb", lexicon=["words.txt", "user.txt"], **options).summary()
    flags = f"--lexicon words.txt --lexicon user.txt {as_flags(options)}"
    command(f"train corpus.gb {flags} --output direct.h5")
    command(f"featurize corpus.gb {flags} --output features.h5")
    command("train features.h5 -o stored.h5")
    for summary in (by_keyword, summary_of("direct.h5"), summary_of("stored.h5")):
        assert summary["listed_words"] == 3 and summary["history"]["dev_score"]
        assert summary["objective"] == approx(by_keyword["objective"], rel=1e-3)


def test_featurize(command):
    options = {"task": "segment", "min_count": 2, "pairs": "observed", "format": "words"}
    options["dev_fraction"] = 0.1
    flags = f"{as_flags(options)} --templates own.template --threads 1"
    command(f"featurize corpus.txt {flags} -o features.h5")
    summary = train("features.h5").summary()
    assert options.items() <= summary["settings"].items()
    assert {each["template"] for each in summary["templates"]} >= {"char[0]", "char[-1,0]"}


def test_fine_tuning(command):
    train("dev.gb", encoding="gb18030", init="segmenter.h5").save("by_keyword.h5")
    command("train dev.gb --encoding gb18030 --init segmenter.h5 -o by_flag.h5")
    command("featurize dev.gb --encoding gb18030 --init segmenter.h5 -o features.h5")
    command("train features.h5 --init segmenter.h5 -o stored.h5")
    for path in ("by_keyword.h5", "by_flag.h5", "stored.h5"):
        assert Segmenter.load(path).cut(TEXT) == WORDS  # Which only the first model has seen.


def test_checkpoints(command):
    command(
        "train corpus.txt --checkpoint state.h5 --checkpoint-every 0.000001 --resume --max-iter 3"
    )
    steps = []
    options = {"checkpoint": "state.h5", "checkpoint_every": 60, "resume": True}
    resumed = train("corpus.txt", max_iter=6, progress=steps.append, **options).summary()
    assert steps[0].iteration > 1
    assert resumed["objective"] == approx(train("corpus.txt", max_iter=6).summary()["objective"])


def test_training_on_standard_input_and_on_the_bundled_samples(command):
    command("train -", stdin="corpus.txt")
    assert summary_of("model.h5")["corpus"]["sentences"] == 100
    command("train --task tag")
    assert Tagger.load("sample-model.h5").tag(ROWS) == TAGS
    command("train")
    assert Segmenter.load("sample-model.h5").cut(TEXT) == WORDS


def test_segment(command):
    segment = "segment -m segmenter.h5"
    assert command(segment, stdin="text.txt") == "今天  天气  很  好\n"
    command("segment --model segmenter.h5 text.gb --encoding gb18030 --delimiter / --output a")
    command(f"{segment} text.txt --to words --delimiter / --threads 2 --rules none -o b")
    assert Path("a").read_text("utf-8") == Path("b").read_text("utf-8") == "今天/天气/很/好\n"
    forced = f"{segment} text.txt --user-dict user.txt --force-dict --rules numbers,ascii,links"
    assert "天天气" in command(forced).split()
    answer = json.loads(command(f"{segment} text.txt --to jsonl --nbest 2"))
    first = {"word": "今天", "start": 0, "end": 2, "probability": approx(1, abs=0.5)}
    assert first == {key: answer["tokens"][0][key] for key in first}
    assert len(answer["nbest"]) == 2 and answer["nbest"][0]["words"] == WORDS
    probability, *words = command(f"{segment} text.txt --nbest 1").split()
    assert (float(probability), words) == (approx(answer["nbest"][0]["probability"], 1e-4), WORDS)


def test_tag(command):
    assert command("tag -m tagger.h5", stdin="rows.txt").split()[2::3] == TAGS
    command("tag --model tagger.h5 rows.txt --probabilities --output a")
    heading, *rows = Path("a").read_text().strip().splitlines()
    assert 0 < float(heading.removeprefix("# ")) <= 1
    tags, probabilities = zip(*(row.split()[-1].split("/") for row in rows), strict=True)
    assert list(tags) == TAGS
    expected = Tagger.load("tagger.h5").probabilities(ROWS)
    assert list(map(float, probabilities)) == approx(expected, abs=1e-4)
    command("tag -m tagger.h5 rows.gb --encoding gb18030 --nbest 3 -o b")
    assert Path("b").read_text("utf-8").count("湖") == 3


def test_evaluate(command):
    assert command("evaluate gold.gb -m segmenter.h5 --encoding gb18030 --json")["f1"] == 1
    flags = "--user-dict user.txt --force-dict --rules none --format words"
    assert command(f"evaluate gold.txt --model segmenter.h5 {flags} --json")["recall"] == 0.5
    flags = "--predicted wrong.gb --predicted-encoding gb18030 --vocabulary words.txt --errors 1"
    scores = command(f"evaluate gold.txt --task segment {flags} --json")
    expected = {"precision": 2 / 3, "recall": 1 / 2, "f1": 4 / 7, "oov_rate": 1 / 2}
    expected |= {"oov_recall": 0, "iv_recall": 1, "gold_words": 4, "predicted_words": 3}
    assert {key: scores[key] for key in expected} == approx(expected)
    assert scores["errors"] == [{"gold": ["很", "好"], "predicted": ["很好"], "count": 1}]
    scores = command("evaluate chunks.txt --predicted chunks.txt --task tag --json")
    assert (scores["accuracy"], scores["tokens"], scores["types"]["NP"]["support"]) == (1, 336, 98)


def test_inspect(command):
    assert "factored" in command("inspect segmenter.h5")
    strongest = command("inspect segmenter.h5 --top 1 --json")
    assert [len(strongest[tag]) for tag in "BMES"] == [1, 1, 1, 1]
    explained = command("inspect segmenter.h5 --explain 天气 --json")
    assert [(each["token"], each["tag"]) for each in explained] == [("天", "B"), ("气", "E")]
    heading, *weights = command("inspect segmenter.h5 --dump").splitlines()
    assert heading == "template\tvalue\ttag\tweight"
    assert any(
        line.startswith("{template}\t{value}\tS\t".format(**strongest["S"][0])) for line in weights
    )
    command("inspect segmenter.h5 --plot run.png")
    assert Path("run.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("form", FORMS)
def test_every_corpus_format(command, form):
    Path("form.txt").write_text(FORMS[form], "utf-8")
    assert command(f"convert form.txt --format {form}") == COLUMNS
    assert train("form.txt", format=form).summary()["corpus"]["tokens"] == 3


def test_convert(command):
    command("convert dev.gb --encoding gb18030 --to columns --output a")
    command("convert a --to words -o b")
    assert Path("b").read_text("utf-8") == "湖水  很  清\n"
    assert command("convert b --to text") == "湖水很清\n"


def test_doctor():
    # In a process of its own: it loads MPI, whose settings later launchers would inherit.
    report = json.loads(run(sys.executable, "-m", "memm_mpi", "doctor", "--json").stdout)
    assert (report["ranks"], len(report["hosts"]), report["differences"]) == (1, 1, {})
    assert {"mpi_library", "allreduce_bytes_per_second"} <= set(report)
    assert {"rank", "host", "cores", "threads", "versions"} <= set(report["processes"][0])


def test_help_version_and_exit_statuses(command):
    assert memm_mpi.__version__ in command("--version")
    assert command("-h") == command("--help")
    for name in (
        "train",
        "featurize",
        "segment",
        "tag",
        "evaluate",
        "convert",
        "inspect",
        "doctor",
    ):
        assert f"Usage: memm-mpi {name}" in command(f"{name} -h")
        assert command(f"{name} --help") == command(f"{name} -h")
    assert command("segment -m missing.h5", status=1) == command("tag", status=2) == ""
