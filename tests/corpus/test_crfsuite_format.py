"""CRFsuite's data files. What is expected follows its frontend/iwa.c and frontend/reader.c."""

import gzip
import re
from itertools import islice

import pytest

from memm_mpi import InputError
from memm_mpi.corpus import CorpusReader, parse_attributed, read_tagged

TEXT = "B\tw=表\tn:0.5\nI\tw=水\n\nO\tw=。\tn:-2\n"
SENTENCES = [
    [("B", [("w=表", 1), ("n", 0.5)]), ("I", [("w=水", 1)])],
    [("O", [("w=。", 1), ("n", -2)])],
]


def read(path, size=1 << 18, **options):
    reader = CorpusReader([path], needs_tags=True, format="crfsuite", **options)
    sentences = []
    for part in map(parse_attributed, reader.blocks(lambda: size)):
        terms = ((part.names[entry], part.amounts[entry]) for entry in part.entries)
        tokens = zip(part.tags, [list(islice(terms, count)) for count in part.sizes], strict=True)
        sentences += [list(islice(tokens, length)) for length in part.lengths]
    return sentences


@pytest.mark.parametrize(
    "line, label, terms",
    [
        ("X\ta\tb:2\tc:-.5e1\td:+3.\te: 4 ", "X", {"a": 1, "b": 2, "c": -5, "d": 3, "e": 4}),
        ("X\ta:\tb:0\t:2", "X", {"a": 1, "b": 0, "": 2}),
        ("X\t\ta\t\t\tb\t", "X", {"a": 1, "b": 1}),
        ("X\tw=New York\tw= \t@w", "X", {"w=New York": 1, "w= ": 1, "@w": 1}),
        ("X\tw\\:the\tw\\:\\::2", "X", {"w:the": 1, "w::": 2}),
        ("X\ta\\\\:2\tb\\\\\\:2", "X", {"a\\": 2, "b\\:2": 1}),
        ("X\t1\\/2\t\\t\tend\\", "X", {"1\\/2": 1, "\\t": 1, "end\\": 1}),
        ("nmod\\:poss \ta", "nmod:poss", {"a": 1}),
        (":\ta", ":", {"a": 1}),
        ("#\ta", "#", {"a": 1}),
        ("@weight:1\nX\ta", "X", {"a": 1}),
        ("@weight:1.0\t\tX\ta", "X", {"a": 1}),
    ],
)
def test_a_line(write, line, label, terms):
    assert read(write(f"{TEXT}\n{line}\n")) == [*SENTENCES, [(label, list(terms.items()))]]


def test_an_attribute_may_repeat(write):
    assert read(write(TEXT + "O\ta\ta:2\ta\n"))[1][1] == ("O", [("a", 1), ("a", 2), ("a", 1)])


def test_a_bare_label_is_a_token_and_the_first_gets_a_warning(write):
    with pytest.warns(UserWarning, match="line 6: 'X' is read as the label") as caught:
        assert read(write(TEXT + "\nX\nY\t\n"), size=1) == [*SENTENCES, [("X", []), ("Y", [])]]
    assert len(caught) == 1


@pytest.mark.parametrize("size", [1, 1 << 18])
@pytest.mark.parametrize(
    "data, encoding",
    [
        (TEXT.rstrip().encode(), "utf-8"),
        (("\ufeff\n" + TEXT).replace("\n", "\r\n").encode(), "utf-8"),
        (TEXT.replace("\n\n", "\n\t\t\n \n\n").encode(), "utf-8"),
        (gzip.compress(TEXT.encode(), mtime=0), "utf-8"),
        (TEXT.encode("utf-16"), "utf-16"),
        (TEXT.encode("shift_jis"), "shift_jis"),  # The second byte of 表 is that of a backslash.
    ],
)
def test_however_it_was_saved(write, data, encoding, size):
    assert read(write(data), size, encoding=encoding) == SENTENCES


@pytest.mark.parametrize(
    "line, cause",
    [
        ("X\tw:the", "the value of 'w' is 'the', which is not a finite number"),
        *((f"X\tn:{value}", "not a finite number") for value in ("nan", "inf", "1,5", "1_0", "２")),
        ("X\tt:12:30", "the value of 't' is '12:30'"),
        ("X\tw=::", "the value of 'w=' is ':'"),
        ("X\tn:1e999", "not finite"),
        ("X\tn:-2e12", "the limit is"),
        ("X a b:2", "put tabs between"),
        ("A title\t\t", "put tabs between"),
        ("\ta\tb", "no label"),
        ("nmod:poss\ta", "the label 'nmod:poss' has a colon"),
        ("@weight:2", "'@weight:2' cannot be honoured"),
        ("@weight\tX\ta", "'@weight' cannot be honoured"),
        ("@group:1\tX\ta", "unknown declaration '@group'"),
    ],
)
def test_a_fault_is_named_with_its_line(write, line, cause):
    path = write(f"{TEXT}{line}\nX\tlater:fault\n")
    with pytest.raises(InputError, match=f"{path.name}, line 5: .*{re.escape(cause)}"):
        read(path)


@pytest.mark.parametrize(
    "text, cause",
    [
        (TEXT.replace("\t", " "), "line 1: the opening lines have no tabs"),
        (TEXT.replace("\t", ","), "line 1: the opening lines have no tabs"),
        ("B\tw=a n=1\nI\tw=b n=2\n", "line 1: the attributes seem to have spaces"),
        ('"B"\t"w=a"\n"I"\t"w=b"\n', "line 1: every field has quotes"),
        ("\n\n", "no sentences"),
    ],
)
def test_a_file_of_another_kind_is_refused(write, text, cause):
    with pytest.raises(InputError, match=cause):
        read(write(text))


def test_a_column_file_gets_a_warning(write):
    with pytest.warns(UserWarning, match="the last field looks like a tag"):
        read(write("a\tDT\nbig\tJJ\nred\tJJ\nthe\tDT\nold\tJJ\n"))


@pytest.mark.parametrize(
    "text, cause",
    [
        ("label\tword\tlength\n" + TEXT, "line 1: it looks like a header"),
        (TEXT.replace("\n", "\r\r\n"), "line 1: a blank line follows every line"),
    ],
)
def test_a_table_saved_with_extra_lines_gets_a_warning(write, text, cause):
    with pytest.warns(UserWarning, match=cause):
        read(write(text.encode()))


@pytest.mark.filterwarnings("error")
def test_sentences_of_one_token_and_a_label_like_a_header_are_ordinary(write):
    sentences = read(write("pos\tbias\tgood\n\nneg\tbias\tbad\n\nneg\tbias\tpoor\n"))
    assert [label for ((label, _),) in sentences] == ["pos", "neg", "neg"]


def test_without_the_flag_the_user_is_told_of_it(write):
    with pytest.raises(InputError, match=r"tag first.*--format crfsuite"):
        list(read_tagged([write("B-NP\tw=the\tbias\nI-NP\tw=lake\tbias\n")]))
    with pytest.warns(UserWarning, match="--format crfsuite"):
        (part,) = read_tagged([write("DT\tw=the\ts=he\nNN\tw=lake\ts=ke\n")])
    assert part.tags == ["s=he", "s=ke"]  # As the first release read it.
