"""Every command, on CRFsuite's data files and on the models made from them."""

import json

import numpy as np
import pytest

from memm_mpi import Model, Tagger, train
from tests.parallel.support import assert_close, assert_identical, assert_same_steps
from tests.storage.support import arrays_of
from tests.support import CHUNKS, cli, refusal

FORMAT = "--format", "crfsuite"


def item_of(word, pos):
    return {"word": word.lower(), "pos": pos, "length": len(word) / 8, "title": word.istitle()}


def line_of(item, tag):
    fields = (
        f"{key}\\:{value.replace(':', chr(92) + ':')}"
        if isinstance(value, str)
        else f"{key}:{+value}"
        for key, value in item.items()
    )
    return "\t".join([tag, *fields]) + "\n"


def text_of(sentences):
    return "".join("".join(line_of(*row) for row in rows) + "\n" for rows in sentences)


# Three tags, so that few kernels are compiled.
SENTENCES = [
    [(item_of(word, pos), tag[0]) for word, pos, tag in map(str.split, lines.splitlines())]
    for lines in CHUNKS.read_text("utf-8").strip().split("\n\n")
]
ITEMS = [[item for item, _ in rows] for rows in SENTENCES]
TEXT = text_of(SENTENCES)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    path = tmp_path_factory.mktemp("crfsuite") / "corpus.txt"
    path.write_text(TEXT, "utf-8")
    return path


@pytest.fixture(scope="module")
def model(corpus):
    cli("train", corpus, *FORMAT, "-o", path := corpus.with_name("model.h5"))
    return path


@pytest.fixture
def trained(tmp_path):
    def trained(*arguments, **options):
        cli("train", *arguments, "-o", tmp_path / "trained.h5", **options)
        return Model.load(tmp_path / "trained.h5")

    return trained


def labels_of(sentences):
    return "".join("\n".join(tags) + "\n\n" for tags in sentences)


def scores_of(*arguments):
    return json.loads(cli("evaluate", *arguments, "--json").stdout)


def test_a_file_or_a_pipe_gives_the_model_of_the_same_dicts(model, trained):
    assert_identical(Model.load(model), train(SENTENCES, task="attributes"))
    assert_identical(trained("-", "--task", "attributes", input=TEXT), Model.load(model))


@pytest.mark.parametrize(
    "flags", [("--dev-fraction", 0.2), ("--min-freq", 2, "--all-transitions"), ("--min-count", 2)]
)
def test_a_store_gives_the_model_of_its_text(corpus, trained, tmp_path, flags):
    cli("featurize", corpus, *FORMAT, *flags, "-o", store := tmp_path / "store.h5")
    assert_close(trained(store, "--scratch", tmp_path), trained(corpus, *FORMAT, *flags))


def test_held_out_scores_are_those_of_evaluate(corpus, write, trained, tmp_path):
    seen, held_out = write(text_of(SENTENCES[:20])), write(text_of(SENTENCES[20:]))
    history = trained(seen, *FORMAT, "--dev", held_out).training["history"]
    assert scores_of(held_out, "-m", tmp_path / "trained.h5")["f1"] == pytest.approx(
        max(history["dev_score"]), abs=0.005
    )


def test_a_resumed_run_goes_on_as_it_would_have(corpus, trained, tmp_path):
    flags = corpus, *FORMAT, "--tol", 0, "--checkpoint", tmp_path / "checkpoint.h5"
    whole = trained(*flags, "--max-iter", 8)
    trained(*flags, "--max-iter", 4)
    assert_same_steps(trained(*flags, "--max-iter", 8, "--resume"), whole)


@pytest.mark.parametrize("flags", [(), FORMAT])
def test_fine_tuning_adds_attributes_and_keeps_the_old(model, write, trained, flags):
    tuned = Tagger(trained(write("O\tnew\n\nB\tnewer\n\n" * 20), "--init", model, *flags))
    assert tuned.tag_batch([[["new"]], [["newer"]]]) == [["O"], ["B"]]
    assert tuned.tag(ITEMS[0]) == Tagger.load(model).tag(ITEMS[0])


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", [{"l1": 0.5}, {"pairs": "all"}, {"model_type": "memm"}, {"model_type": "factored"}]
)
def test_other_objectives(corpus, trained, tmp_path, options):
    ((name, value),) = options.items()
    found = trained(corpus, *FORMAT, "--" + name.replace("_", "-"), value)
    assert_identical(found, train(SENTENCES, task="attributes", **options))
    assert scores_of(corpus, "-m", tmp_path / "trained.h5")["accuracy"] > 0.8


@pytest.mark.parametrize("label, flags", [(None, ()), ("", FORMAT), ("?:", ())])
def test_tag_writes_a_label_a_line(model, label, flags):
    relabelled = [[(item, tag if label is None else label) for item, tag in s] for s in SENTENCES]
    result = cli("tag", "-m", model, *flags, input="@weight:2\n\n" + text_of(relabelled))
    assert result.stdout == labels_of(Tagger.load(model).tag_batch(ITEMS))
    assert not result.stderr


def test_nbest_with_probabilities_and_a_repeated_attribute(model):
    given = "@weight:3\n\tpos\\:DT\tlength\tlength:2\tunseen\n"
    output = cli("tag", "-m", model, "--nbest", 2, "--probabilities", input=given).stdout
    ranked = Tagger.load(model).nbest([{"pos": "DT", "length": 3}], 2)
    assert output == "".join(
        f"# {rank} {p:.6g}\n{tag}/{p:.6f}\n\n" for rank, ([tag], p) in enumerate(ranked)
    )


def test_tag_answers_as_far_as_a_fault(model):
    result = cli("tag", "-m", model, input="\tpos\\:DT\n\n\tlength\n\tword:the\n", status=1)
    assert result.stdout == "B\n\n"
    assert "error: <stdin>, line 4: the value of 'word' is 'the'" in result.stderr


@pytest.mark.parametrize(
    "given, cause",
    [
        ("the\tDT\n", "no attribute that the model knows"),
        ("pos\\:DT\ttitle\n", "taken for a label"),
    ],
)
def test_tag_warns_of_another_kind_of_file(model, given, cause):
    assert cause in cli("tag", "-m", model, input=given).stderr


def test_a_model_scores_as_its_output_does(corpus, model, write):
    scores = scores_of(corpus, "-m", model, "--errors", 2)
    output = write(cli("tag", "-m", model, corpus).stdout)
    assert scores_of(corpus, *FORMAT, "--predicted", output, "--errors", 2) == scores
    assert scores["errors"] and "missed" not in scores
    assert scores_of(corpus, "-m", model, "-m", model)["b"]["f1"] == scores["f1"]


GOLD = "B-NP\ta\nI-NP\tb\n\nB-VP\tc\nO\td\n"


@pytest.mark.parametrize(
    "predicted", ["B-NP\nI-NP\n\nO\nO\n", "B-NP\tB-NP\nI-NP\tI-NP\n\nB-VP\tO\nO\tO\n\n"]
)
def test_scores_of_bare_labels(write, predicted):
    scores = scores_of(write(GOLD), "--task", "attributes", "--predicted", write(predicted))
    assert [scores[name] for name in ("accuracy", "precision", "recall")] == [0.75, 1, 0.5]


@pytest.mark.parametrize(
    "predicted, cause",
    [
        ("O\nO\n\nO\n", "line 4: sentence 2 has 1 lines"),
        ("O\nO\n", "has 1 sentences but"),
        ("O:0.9\nO:0.8\n\nO:0.9\nO:0.7\n", "line 1: neither 'O:0.9' nor"),
        ("O\nO\ta\tb\n\nO\nO\n", "line 2: 3 fields"),
    ],
)
def test_labels_that_do_not_match_the_gold(write, predicted, cause):
    assert cause in refusal("evaluate", write(GOLD), *FORMAT, "--predicted", write(predicted))


def test_explain_gives_each_weight_times_its_amount(model):
    dump = (line.split("\t") for line in cli("inspect", model, "--dump").stdout.splitlines()[1:])
    weights = {(value, tag): float(weight) for _, value, tag, weight in dump}
    text = "?\tlength:3\tunseen\n"
    (token,) = json.loads(cli("inspect", model, "--explain", text, "--json").stdout)
    (feature,) = token["features"]
    lead = weights["length", token["tag"]] - weights["length", token["rival"]]
    assert (feature["value"], feature["weight"]) == ("length", pytest.approx(3 * lead))
    assert "pos:DT" in cli("inspect", model, "--top", 3).stdout
    assert "crfsuite" in cli("inspect", model).stdout


@pytest.mark.parametrize(
    "command, cause",
    [
        ("train CORPUS --task segment --format crfsuite", "only for --task attributes"),
        ("train CORPUS --task pos --format crfsuite", "only for --task attributes"),
        ("train CORPUS --init SEGMENTER --format crfsuite", "only for --task attributes"),
        ("evaluate CORPUS -m SEGMENTER --format crfsuite", "only for --task attributes"),
        ("tag CORPUS -m SEGMENTER --format crfsuite", "only for --task attributes"),
        ("convert CORPUS --format crfsuite", "has attributes, and no text"),
        ("train CORPUS --task attributes --format columns", "reads only --format crfsuite"),
        ("train CORPUS --init MODEL --format columns", "reads only --format crfsuite"),
        ("evaluate CORPUS -m MODEL --format columns", "reads only --format crfsuite"),
        ("tag CORPUS -m MODEL --format columns", "reads only --format crfsuite"),
        ("tag CORPUS -m MODEL --raw", "reads ready-made attributes, and not text"),
        ("segment CORPUS -m MODEL", "reads ready-made attributes, and not text"),
        ("suggest CORPUS -m MODEL", "reads ready-made attributes, and not text"),
        ("adapt CORPUS -m MODEL -o new.h5", "reads ready-made attributes, and not text"),
        ("inspect MODEL --explain the/DT", "lines of a CRFsuite file"),
    ],
)
def test_what_does_not_go_together(corpus, model, sample_model, tmp_path, command, cause):
    files = {"CORPUS": corpus, "MODEL": model, "SEGMENTER": sample_model}
    assert cause in refusal(*(files.get(word, word) for word in command.split()), cwd=tmp_path)


@pytest.fixture
def long_corpus(write):
    """Long enough for three ranks to read byte ranges of it."""
    return write("\ufeff" + (TEXT * 14).replace("\n", "\r\n"))


@pytest.mark.mpi
def test_three_ranks_write_the_store_that_one_does(long_corpus, tmp_path):
    stores = []
    for ranks in None, 3:
        flags = "--dev-fraction", 0.2, "-o", tmp_path / f"{ranks}.h5"
        cli("featurize", long_corpus, *FORMAT, *flags, ranks=ranks)
        stores.append(arrays_of(flags[-1]))
    assert b'"sha256": ""' in bytes(stores[1].pop("header"))  # The mark of byte ranges.
    del stores[0]["header"]
    np.testing.assert_equal(*stores)


@pytest.mark.mpi
@pytest.mark.slow
def test_ranks_train_tag_and_refuse_as_one_does(long_corpus, model, trained, write, tmp_path):
    short_run = "--max-iter", 6, "--tol", 0
    alone = trained(long_corpus, *FORMAT, *short_run)
    assert_same_steps(trained(long_corpus, *FORMAT, *short_run, ranks=3), alone)
    cli("featurize", long_corpus, *FORMAT, "-o", store := tmp_path / "store.h5")
    assert_same_steps(trained(store, *short_run, "--partition", "sharded", ranks=3), alone)

    tagging = "tag", "-m", model, long_corpus, "--nbest", 2
    assert cli(*tagging, ranks=2).stdout == cli(*tagging).stdout

    faulty, line = write((TEXT * 7 + "O\tword:the\n") * 2), 7 * TEXT.count("\n") + 1
    for command in ("train", *FORMAT), ("tag", "-m", model):
        assert f"line {line}: the value" in refusal(*command, faulty, ranks=3, cwd=tmp_path)
