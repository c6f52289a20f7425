import pytest

from memm_mpi.corpus import Tagged, read_tagged, read_token_rows
from memm_mpi.errors import InputError


def sentences(*paths):
    return list(Tagged.join(read_tagged(paths)).sentences())


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("-DOCSTART- O\n\n\n#  B-X \n", [[["-DOCSTART-", "O"]], [["#", "B-X"]]]),
        (
            "New York\tLOC\nis\tO\t\n\u3000\tO\n",
            [[["New York", "LOC"], ["is", "O"], ["\u3000", "O"]]],
        ),
        ("a\tO\n \tO\nb O\nc \t O\n", [[["a", "O"], [" ", "O"], ["b", "O"], ["c", "O"]]]),
        ("He PRP\tB-NP\nran VBD\tO\n", [[["He", "PRP", "B-NP"], ["ran", "VBD", "O"]]]),
        ("the det\nlake noun\n", [[["the", "det"], ["lake", "noun"]]]),
        ("[东湖/ns 区/n]ns\n好/a\n", [[["东湖", "ns"], ["区", "n"]], [["好", "a"]]]),
        ("It/PRP ran/VBD ./.\n", [[["It", "PRP"], ["ran", "VBD"], [".", "."]]]),
        ("# c\n1\t10 000\t_\tNUM" + "\t_" * 6, [[["10 000", "NUM"]]]),
    ],
)
def test_forms(write, content, expected):
    assert sentences(write(content)) == expected


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (["a X O\nb X O\n\nc O\n"], "line 4: 2 columns where other lines have 3"),
        (["a X O\n", "\na O\n"], "file2.txt, line 2: 2 columns where .*file1.txt has 3"),
        (["a X O\n", "湖水/n\n"], "file2.txt, line 1: 2 columns"),
        (["湖水 很 清\n山 高\n"], "no tags"),
    ],
)
def test_refusals(write, contents, message):
    with pytest.raises(InputError, match=message):
        sentences(*map(write, contents))


def test_rows_in_memory():
    part = Tagged.from_rows([[("a", "x", "B"), ("b", "y", "I")], [], [["c", "z", "O"]]])
    part = Tagged.join([Tagged.from_rows([]), part])
    assert (part.columns, part.tags) == ([list("abc"), list("xyz")], list("BIO"))
    assert part.lengths.tolist() == [2, 1]


@pytest.mark.parametrize("rows", ["ab", ["ab"], [("a",)], [("a", 1)], [("a", "b", "O")], None])
def test_unusable_rows_in_memory(rows):
    with pytest.raises(InputError, match="sentence 2"):
        Tagged.from_rows([[("a", "O")], rows])


def test_token_rows_keep_their_lines(write):
    assert list(read_token_rows(write("\nHe  PRP\nran VBD\n \n\nGo VB"))) == [
        (2, ["He  PRP", "ran VBD"], [["He", "PRP"], ["ran", "VBD"]]),
        (6, ["Go VB"], [["Go", "VB"]]),
    ]
    assert list(read_token_rows(write("湖\n"))) == [(1, ["湖"], [["湖"]])]
    with pytest.raises(InputError, match="line 4: expected 2 columns"):
        list(read_token_rows(write("a X\n\nb X\nc\n")))


def test_conll2000_has_its_published_size(corpora):
    part = Tagged.join(read_tagged([corpora / "conll2000_train.txt"]))
    assert (len(part.lengths), len(part.tags), len(part.columns)) == (8936, 211727, 2)
