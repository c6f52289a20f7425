import pytest

from memm_mpi import InputError, Tagger, limits, train
from memm_mpi.features.template_files import (
    format_templates,
    parse_templates,
    read_templates,
)
from memm_mpi.tasks import TASKS
from tests.support import INPUTS


def column_namer(task, width):
    return TASKS[task].columns.blank(width).proper_name


REPORTED = INPUTS / "reported"


@pytest.fixture
def read(tmp_path):
    def read(text, task="tag", encoding="utf-8"):
        (tmp_path / "mine.txt").write_text(text, encoding)
        return read_templates(tmp_path / "mine.txt", column_namer(task, 2))

    return read


def penalties(templates):
    return {each.name: each.penalty for each in templates.templates}


def test_our_syntax(read):
    text = (
        "\ufeff# a\r\nl2=0.5\r\n\r\n margin = 2 # b\nclass[0]  char[ +1, -1 ]\tpenalty = .25\nc0[0]"
    )
    found = read(text, "segment")
    assert penalties(found) == {"char[-1,1] class[0]": 0.25, "char[0]": 1}
    assert (found.l2, found.margin, found.temperature, found.transitions) == (0.5, 2, 0, "legal")


def test_crfpp_syntax(read):
    text = "# Unigram\nU00:%x[-2,0]\nU01:%x[-1,1]/%x[0, 1]\nU02:word=%x[0,0]\nU03=%x[1,0]\nU99\n"
    assert [*penalties(read(text))] == ["c0[-2]", "c1[-1,0]", "c0[0]", "c0[1]", "bias[0]"]
    assert read(text).transitions == "none"
    assert read(text + "B\n").transitions == read("B\n" + text).transitions == "counted"


def test_a_repeated_template_has_half_the_penalty(read):
    assert penalties(read("U00:%x[0,0]\nU01:%x[0,0]")) == {"c0[0]": 0.5}


def test_what_a_model_stores_reads_back(read):
    namer = column_namer("segment", 1)
    odd = read("temperature = 1.25\n" + "char[0] penalty=1e-6\n" * 2, "segment")
    for templates in odd, *(read_templates(name, namer) for name in ("classic", "default")):
        assert parse_templates(enumerate(format_templates(templates)), "", namer) == templates


@pytest.mark.parametrize(
    "line, cause",
    [
        ("B01:%x[0,0]", "only a bare B"),
        ("U01:%t[0,0,'a']", "only %x"),
        ("U01:%x[0]", "only %x"),
        ("U01:%x[0,-1]", "only %x"),
        ("U01:%x[0,0] U02:%x[1,0]", "only %x"),
        ("Bias[0]", "only a bare B"),
        ("U01:%x[0,2]", "no column 2"),
        ("*:%x[0,0]", "expected a template"),
        ("c0[0] c1", "expected a template"),
        ("c0[]", "expected a template"),
        ("word[0]", "no column 'word'"),
        ("c0[0] penalty=0", "penalty must be"),
        ("l2 = nan", "l2 must be"),
        ("temperature = -1", "temperature must be"),
        ("l3 = 1", "unknown setting"),
        ("transitions = yes", "one of counted"),
        (f"c0[{limits.TEMPLATE_OFFSET + 1}]", "at most 15 either way"),
        (f"c0{list(range(-1, limits.TEMPLATE_WIDTH))}", "at most 16 symbols"),
    ],
)
def test_refusals_name_the_line(read, line, cause):
    with pytest.raises(InputError, match=f"mine.txt, line 3: .*{cause}"):
        read(f"U00:%x[0,0]\n\n{line}\n")


@pytest.mark.parametrize(
    "start, repeated, end",
    [
        ("", "a", ""),
        ("", "a", "[0]"),
        ("", "a", " = 1"),
        ("l2 = ", "a", ""),
        ("c0[0]", " ", "x"),
        ("c0[0", ",0", ""),
        ("", "c0[0] ", "x"),
        ("c0[0] penalty=", "a", ""),
        ("U01:", "%x[ ", ""),
    ],
)
def test_a_long_line_gets_a_short_refusal(read, start, repeated, end):
    # Long enough that parsing in quadratic time would never end.
    with pytest.raises(InputError, match="line 1") as refusal:
        read(start + repeated * 400_000 + end)
    assert len(str(refusal.value).partition("line 1")[2]) < 200


def train_on_rows(template):
    model = train(REPORTED / "rows.columns", task="tag", templates=REPORTED / template)
    assert Tagger(model).tag(zip("abc", "xyz", strict=True)) == ["B", "I", "O"]
    return model.schema.templates


def test_a_named_b_asks_for_transitions(read):
    assert train_on_rows("b0.template") == read("U00:%x[0,0]\nB") == read("U00:%x[0,0]\nB00:")


def test_a_repeated_name_gets_one_warning():
    with pytest.warns(UserWarning, match="line 2: .*same name as line 1") as caught:
        assert penalties(train_on_rows("repeated_name.template")) == {"c0[0]": 1, "c1[0]": 1}
    assert len(caught) == 1


def test_the_most_templates(read):
    lines = [f"c0[{a}] c1[{b}]\n" for a in range(-15, 16) for b in range(-15, 16)]
    assert len(read("".join(lines[: limits.TEMPLATES])).templates) == limits.TEMPLATES
    with pytest.raises(InputError, match="line 257: more than 256"):
        read("".join(lines))


def test_unusable_files(read):
    with pytest.raises(InputError, match="no templates"):
        read("# nothing\nB\n")
    with pytest.raises(InputError, match=r"line 1: .*save the file as UTF-8"):
        read("# 模板\nc0[0]", encoding="gbk")
