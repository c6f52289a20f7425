import gzip
import json
import random
import sys
from pathlib import Path

import pytest

from memm_mpi import FileFormatError, InputError, Model, Segmenter, adapt
from memm_mpi.adaptation.chapters import CHAPTER_LENGTH
from tests.storage.support import arrays_of
from tests.support import HELD_OUT, SAMPLE, cli, refusal, run

NAMES = "昆仑", "蓬莱", "峨眉"


def story(sentences):
    """Words of the sample in any order, with names among them that it does not have."""
    choose, words = random.Random(0), SAMPLE.read_text("utf-8").split()
    return [
        "".join([*choose.choices(words, k=4), choose.choice(NAMES), *choose.choices(words, k=4)])
        for _ in range(sentences)
    ]


LINES = story(600)
TEXT = "".join(f"{line}\n" for line in LINES)


@pytest.fixture
def adapted(sample_model, tmp_path):
    """Runs the command, and gives its words and its model's arrays."""

    def adapted(*arguments, **options):
        model, words = tmp_path / "new.h5", tmp_path / "words.txt"
        cli("adapt", "-m", sample_model, *arguments, "-o", model, "--words", words, **options)
        return words.read_text("utf-8"), contents_of(model)

    return adapted


def contents_of(path):
    """Without the header, which names the sources."""
    return {name: array.tobytes() for name, array in arrays_of(path).items() if name != "header"}


def times_whole(segmenter):
    return sum(word in NAMES for line in LINES for word in segmenter.cut(line))


def test_the_new_model_and_the_dictionary_each_keep_the_names_whole(
    adapted, sample_model, write, tmp_path
):
    words, _ = adapted(write(TEXT))
    counts = {word: int(count) for word, count in map(str.split, words.splitlines())}
    assert set(list(counts)[:3]) == set(NAMES)
    assert all(0 < count <= TEXT.count(word) for word, count in counts.items())
    segmenter = Segmenter.load(sample_model)
    before = times_whole(segmenter)
    segmenter.load_userdict(tmp_path / "words.txt")
    assert before < times_whole(segmenter)
    assert before < times_whole(Segmenter.load(tmp_path / "new.h5"))


def test_jieba_reads_the_words(adapted, write, tmp_path):
    jieba = pytest.importorskip("jieba")
    words, _ = adapted(write(TEXT))
    with (tmp_path / "words.txt").open("rb") as file:
        counts, _ = jieba.Tokenizer.gen_pfdict(file)
    assert words and "".join(f"{word} {counts[word]}\n" for word in words.split()[::2]) == words


def test_any_form_of_the_text_teaches_the_same(adapted, sample_model, write, tmp_path):
    expected = adapted(write(TEXT))
    legacy = gzip.compress(TEXT.replace("\n", "\r\n").encode("gb18030"))
    assert adapted(write(legacy), "--encoding", "gb18030") == expected
    assert adapted(input="\ufeff" + TEXT) == expected
    records = [json.dumps({"text": text}) for text in (*LINES, None)]
    assert adapted(write("\n\n".join(records)), "--field", "text") == expected
    (folder := tmp_path / "parts" / "deep").mkdir(parents=True)
    (folder / "a").write_text("\n".join(LINES[:100]), "utf-8")
    (folder / "b").write_text("\n".join(LINES[100:200]), "utf-8")
    assert adapted(folder.parent, write("\n".join(LINES[200:]))) == expected
    adapt(Model.load(sample_model), iter(LINES)).save(tmp_path / "library.h5")
    assert contents_of(tmp_path / "library.h5") == expected[1]


ON_RANKS = """
import sys, memm_mpi
from mpi4py import MPI
comm, (start, text) = MPI.COMM_WORLD, sys.argv[1:]
model, lines = (None, None) if comm.rank else (memm_mpi.Model.load(start), open(text))
try:
    memm_mpi.adapt(model, ["好", 7], comm=comm)
except memm_mpi.InputError:
    memm_mpi.adapt(model, lines, comm=comm).save(f"rank{comm.rank}.h5")
"""


@pytest.mark.mpi
@pytest.mark.slow
def test_ranks_and_threads_change_nothing(adapted, sample_model, write, tmp_path):
    # Four chapters, which are quick to read since most of each line is blank.
    lines = story(4000)
    text = write("".join(line.ljust(CHAPTER_LENGTH // 1000) + "\n" for line in lines))
    expected = adapted(text, "--threads", 1)
    assert set(NAMES) <= set(expected[0].split())
    assert adapted(text, "--threads", 3) == expected
    assert adapted(text, "--threads", 1, ranks=3) == expected
    run(sys.executable, "-X", "utf8", "-c", ON_RANKS, sample_model, text, ranks=2, cwd=tmp_path)
    assert contents_of(tmp_path / "rank0.h5") == contents_of(tmp_path / "rank1.h5") == expected[1]


def test_a_model_remembers_each_text(adapted, sample_model, write, tmp_path):
    words, _ = adapted(text := write(TEXT))
    once = Model.load(tmp_path / "new.h5")
    sequel = [line.replace(NAMES[0], "鲲鹏") for line in LINES]
    adapt(once, sequel).save(twice := tmp_path / "twice.h5")
    first, second = json.loads(cli("inspect", twice, "--json").stdout)["adaptations"]
    assert once.summary()["adaptations"] == [first]
    assert (first["sources"], first["new_words"]) == ([str(text)], words.count("\n"))
    assert len(TEXT) - len(LINES) <= first["characters"] <= len(TEXT)
    assert (second["sources"], second["new_words"]) == ([], 1)
    assert second["digest"] != first["digest"]

    cli("train", HELD_OUT, "--init", twice, "--max-iter", 1, "-o", tuned := tmp_path / "tuned.h5")
    _, _, table = cli("inspect", tuned).stdout.partition("adapted on")
    assert [row.split()[0] for row in table.splitlines()[1:3]] == [str(text), "<texts>"]
    assert "adapted on" not in cli("inspect", sample_model).stdout

    once.training["adaptations"][0]["sources"] = 7
    once.save(twice)
    with pytest.raises(FileFormatError, match="adaptations"):
        Model.load(twice)


@pytest.mark.parametrize(
    "text",
    [
        "好",
        "The lake is clear.\nSo is the sky over it.\n" * 50,
        "今天天气很好，我们去公园。\n" * 500,
    ],
    ids=["tiny", "English", "repeated"],
)
def test_text_that_can_teach_nothing_does_no_harm(sample_model, text, tmp_path):
    result = cli("adapt", "-m", sample_model, "-o", tmp_path / "new.h5", "--words", "-", input=text)
    assert "warning: no new words" in result.stderr and result.stdout == ""
    both = "-m", sample_model, "-m", tmp_path / "new.h5"
    scores = json.loads(cli("evaluate", HELD_OUT, *both, "--json").stdout)
    assert scores["difference"]["f1"]["value"] >= -0.002


def test_a_released_model_can_be_adapted_and_a_tiny_one_is_warned_of(write, tmp_path):
    released = Path(__file__).parents[1] / "storage/released/1/segmenter.h5"
    result = cli("adapt", "-m", released, write(TEXT), "-o", new := tmp_path / "new.h5")
    assert "warning: the model knows only 84 words" in result.stderr
    assert set(NAMES) <= set(Model.load(new).schema.columns.known.words)


def test_a_refusal_names_its_cause_and_changes_no_file(sample_model, chunker, write, tmp_path):
    text, new, words = write(TEXT), tmp_path / "new.h5", tmp_path / "words.txt"
    (link := tmp_path / "link").symlink_to(text)
    cases = [
        ([text, "-o", link], "would overwrite"),
        ([text, "-o", sample_model], "would overwrite"),
        ([tmp_path, "-o", text], "would overwrite"),
        ([text, "-o", new, "--words", text], "would overwrite"),
        ([text, "-o", new, "--words", new], "would overwrite"),
        (["-o", text], "may be the one on standard input"),
        (["-o", new, "--words", text], "may be the one on standard input"),
        ([text, "-o", "-"], "cannot go to standard output"),
        ([text, "-o", tmp_path / "no" / "new.h5"], "cannot write"),
        ([text, "-o", new, "--words", tmp_path / "no" / "words.txt"], "cannot write"),
        ([text, tmp_path / "missing", "-o", new], "missing: cannot read it"),
        ([write(""), write(" \n\n"), "-o", new, "--words", words], "empty or blank"),
        ([text, write(TEXT.encode("gb18030")), "-o", new], "line 1: not valid utf-8"),
        ([write('{"text": "好"}\n{}'), "--field", "text", "-o", new], "line 2: no field 'text'"),
        ([text, "-o", new, "-m", chunker], "tags tokens"),
    ]
    before = {path: path.read_bytes() for path in (sample_model, *tmp_path.iterdir())}
    for arguments, cause in cases:
        assert cause in refusal("adapt", "-m", sample_model, *arguments, input=TEXT)
    assert {path: path.read_bytes() for path in (sample_model, *tmp_path.iterdir())} == before


def test_a_name_is_not_taken_for_a_text_or_a_model(sample_model):
    for texts in "novel.txt", SAMPLE:
        with pytest.raises(InputError, match="iterable of str"):
            adapt(Model.load(sample_model), texts)
    with pytest.raises(InputError, match="must be a Model"):
        adapt(sample_model, LINES)


def test_the_stock_model_gains_on_new_domains_and_keeps_its_own(corpora, stock_model, tmp_path):
    gains = {}
    for name in "fr", "zx", "pt", "pku_test":
        gold, new = corpora / f"{name}_gold.utf8", tmp_path / "new.h5"
        cli("adapt", "-o", new, input=cli("convert", gold, "--to", "text").stdout)
        scores = json.loads(cli("evaluate", gold, "-m", "stock", "-m", new, "--json").stdout)
        gains[name] = scores["difference"]["f1"]["value"]
    assert min(gains.values()) >= -0.002
    assert (gains["fr"] + gains["zx"] + gains["pt"]) / 3 >= 0.01


def test_the_stock_model_is_corrected_by_its_name(stock_model, write, tmp_path):
    answers = write("\n".join(f"{name} 说|就-是|这 样" for name in "你我他她"))
    cli("train", answers, "--format", "partial", "--init", "stock", "-o", new := tmp_path / "a.h5")
    assert "就是" in cli("segment", "-m", new, write("他说就是这样")).stdout.split()
