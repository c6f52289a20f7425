"""Partly labelled text, in KyTea's form and in columns."""

import random
from itertools import product

import pytest

from memm_mpi.corpus import BMES, CorpusReader, Segmented, parse_segmented, parse_tagged
from memm_mpi.corpus.formats.partial import partial_line
from memm_mpi.corpus.labels import UNKNOWN
from memm_mpi.errors import InputError
from tests.support import INPUTS, refusal

TAG_BY_GAPS = {"|-": "B", "--": "M", "-|": "E", "||": "S"}


@pytest.fixture
def blocks(write):
    def read(text, format="partial", **options):
        reader = CorpusReader([write(text)], format=format, allow_unknown=True, **options)
        return list(reader.blocks())

    return read


@pytest.fixture
def read(blocks):
    def characters_and_labels(*arguments, **options):
        text = Segmented.join(map(parse_segmented, blocks(*arguments, **options)))
        return "".join(map(chr, text.codes)), text.tag_numbers(BMES).tolist()

    return characters_and_labels


def labels_of(marks):
    """By trying both answers at each unknown gap."""
    gaps = ["|", *(mark if mark in "|-" else "|-" for mark in marks), "|"]
    labels = []
    for at in range(len(marks) + 1):
        tags = {BMES.index(TAG_BY_GAPS[a + b]) for a, b in product(*gaps[at : at + 2])}
        ruled_out = sum(1 << tag for tag in range(4) if tag not in tags)
        labels.append(tags.pop() if len(tags) == 1 else UNKNOWN + ruled_out)
    return labels


def test_written_lines_are_read_back_whatever_their_characters(read):
    rng, text, characters, labels = random.Random(0), "", "", []
    for _ in range(400):
        sentence = "".join(rng.choices("湖水清B1|-?/&\\｜－？\ufeff𠀀", k=rng.randint(1, 9)))
        marks = "".join(rng.choices("|-? ", k=len(sentence) - 1))
        text += partial_line(sentence, marks) + "\n"
        characters, labels = characters + sentence, labels + labels_of(marks)
    assert read(text) == read(text, None) == (characters, labels)


def test_the_writer_turns_whitespace_into_a_boundary_and_checks_its_marks():
    assert partial_line(" a \tb-c ", "???? -?") == "a|b \\--c"
    assert partial_line("", "") == ""
    for marks in "", "x", "||":
        with pytest.raises(ValueError, match="between each two"):
            partial_line("湖水", marks)


@pytest.mark.parametrize("format", ["partial", None])
@pytest.mark.parametrize(
    "text",
    [
        "湖-水|很 清?澈",
        "\ufeff 湖-水|很 清?澈 \t\r\n\r\n",
        "湖-水|很 清?澈 \n",
        "湖-水|很 清?澈|\n",
        "湖－水｜很\u3000清？澈\u3000\n",
        "湖-水/名詞-一般/hu\\|shui&x|很 清?澈/a\n",
        "湖-水|\\ |很 清?澈|\\ \n",
    ],
)
def test_the_form_as_people_save_it(read, text, format):
    assert read(text, format) == ("湖水很清澈", labels_of("-| ?"))


@pytest.mark.parametrize("format", ["partial", None])
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("湖-水|很清", "no mark between two characters at column 6"),
        ("湖-水?|很", "'|' where a character should be, at column 5"),
        ("湖-水 | 很", "one mark"),
        ("湖-水  很", "one mark"),
        ("湖-水|?", "need a \\ before"),
        ("-湖-水", "column 1"),
        ("湖-水？", "a mark ends the line"),
        ("湖-水/n 很", "a tag that | does not follow"),
        ("湖-水——很", "no mark"),
    ],
)
def test_a_slip_is_refused_with_its_place(read, line, cause, format):
    with pytest.raises(InputError, match="line 2: ") as error:
        read(f"图-书-馆|开-门\n{line}\n", format)
    assert cause in str(error.value)


@pytest.mark.parametrize(
    "text",
    ["湖 水?很 清\n", "维 生?素 S\n", "a-n|o-x\n", "湖|水 清\n", "2 0?0 0 年 1 2 月 2 8 日\n"],
)
def test_it_is_recognised_without_the_flag(blocks, text):
    assert blocks(text, None)[0].format == "partial"


def test_with_the_flag_spaces_alone_are_unknown_gaps(read):
    assert read("湖 水 清\n") == ("湖水清", labels_of("  "))
    assert read("湖 水 清\n", None) == ("湖水清", labels_of("||"))


@pytest.mark.parametrize("path", sorted((INPUTS / "same").glob("*.[tc]*")), ids=lambda p: p.name)
def test_whole_files_are_read_alike_with_the_flag(path):
    plain, flagged = (
        [words for block in reader.blocks() for words in parse_segmented(block).sentences()]
        for reader in (CorpusReader([path]), CorpusReader([path], format="partial"))
    )
    assert flagged == plain


@pytest.mark.parametrize(
    ("tags", "marks"),
    [("BE???", "-|  "), ("?M??S", "-- |"), ("B?E?B?", "--||-"), ("BI??B?", "-  | "), ("??", " ")],
)
@pytest.mark.parametrize("separator", ["\t", " ", " n "])
def test_a_column_of_tags_says_what_it_can_of_the_gaps(read, tags, marks, separator):
    text = "".join(f"湖{separator}{tag}\n" for tag in tags)
    assert read(text) == ("湖" * len(tags), labels_of(marks))
    with pytest.raises(InputError, match="--format partial"):
        read(text, None)


def test_known_tags_must_still_agree(read):
    with pytest.raises(InputError, match="line 3: tag S cannot follow B"):
        read("湖 ?\n水 B\n清 S\n")
    with pytest.raises(InputError, match=r"line 2: 'B\|S'"):
        read("湖 ?\n水 B|S\n清 S\n")


@pytest.mark.parametrize(("row", "cause"), [("湖,{}\n", "commas"), ("{}\t湖\n", "tag first")])
def test_unknown_tags_do_not_hide_a_table_that_is_laid_out_wrongly(read, row, cause):
    with pytest.raises(InputError, match=cause):
        read("".join(map(row.format, "S???")))


def test_a_question_mark_is_a_tag_unless_the_flag_is_given(blocks):
    text = "Is ?\nit PRP\n? ?\n\nNo DT\nlake ?\n"
    flagged, plain = (parse_tagged(*blocks(text, f, needs_tags=True)) for f in ("partial", None))
    assert plain.tag_names() == {"?", "PRP", "DT"}
    assert flagged.tag_names() == {"PRP", "DT"}
    assert flagged.columns == plain.columns
    assert flagged.tag_numbers(["DT", "PRP"]).tolist() == [UNKNOWN, 1, UNKNOWN, 0, UNKNOWN]


@pytest.mark.parametrize("text", ["湖-水|清\n湖-水 清\n", "湖\tS\n水\t?\n"])
def test_partial_gold_is_neither_scored_nor_converted(write, text):
    path = write(text)
    for command in ["convert"], ["evaluate", "--predicted", INPUTS / "same" / "tabs.txt"]:
        assert "line 2: partly labelled" in refusal(*command, path, "--format", "partial")
