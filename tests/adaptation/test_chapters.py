import random
from itertools import islice, repeat

import pytest

from memm_mpi import InputError
from memm_mpi.adaptation.chapters import chapters


def test_chapters_are_whole_lines_however_the_texts_group_them():
    lengths = random.Random(0).choices(range(30), k=500)
    lines = ["字" * length for length in lengths]
    whole = "".join(line + "\n" for line in lines)
    found = list(chapters(lines, 200))
    assert "".join(found) == whole
    assert all(170 < len(each) <= 200 for each in found[:-1]) and 100 <= len(found[-1]) < 300
    assert list(chapters([whole], 200)) == found
    assert list(chapters(["\ufeff" + whole.replace("\n", "\r\n")], 200)) == found
    assert list(chapters(whole.splitlines(keepends=True), 200)) == found


def test_an_enormous_line_is_split_between_sentences_if_it_has_any():
    assert list(chapters(["今天很好。" * 6], 12)) == ["今天很好。今天很好。\n"] * 3
    assert list(chapters(["好" * 30], 10)) == ["好" * 10 + "\n"] * 3


def test_chapters_are_lazy_and_made_of_text():
    assert list(islice(chapters(repeat("好"), 4), 2)) == ["好\n好\n"] * 2
    assert list(chapters([])) == []
    with pytest.raises(InputError, match="must be a str, not bytes"):
        list(chapters([b"text"]))
