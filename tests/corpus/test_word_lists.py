from importlib.util import find_spec
from pathlib import Path

import pytest

from memm_mpi.corpus import read_word_list


@pytest.mark.parametrize(
    ("line", "word", "frequency"),
    [
        ("星环咖啡", "星环咖啡", None),
        (" I/O端口 ", "I/O端口", None),
        ("1998", "1998", None),
        ("面包 1", "面包", 1),
        ("和服 0 n", "和服", 0),
        ("和服\u3000 12  NN ", "和服", 12),
        ("和服 nz", "和服", None),
        ("和服\t12\tn", "和服", 12),
        ("iPhone nz", "iPhone", None),
        ("Blue Fern\tnz", "Blue Fern", None),
        ("Blue Fern", "Blue Fern", None),
        ("Blue Fern 5 nz", "Blue Fern", 5),
        ("machine learning", "machine learning", None),
        ("iPhone 15 Pro", "iPhone 15 Pro", None),
        ("Windows 11\tnz", "Windows 11", None),
        ("维生素 C", "维生素 C", None),
    ],
)
def test_entries(write, line, word, frequency):
    path = write(f"\ufeff{line}\r\n \r\n\r\n{line}")
    assert list(read_word_list(path)) == [(word, frequency, 1), (word, frequency, 4)]


@pytest.mark.skipif(not find_spec("jieba"), reason="jieba is not installed")
def test_jiebas_own_dictionary():
    path = Path(find_spec("jieba").origin).with_name("dict.txt")
    rows = map(str.split, path.read_text("utf-8").splitlines())
    for entry, (word, frequency, _) in zip(read_word_list(path), rows, strict=True):
        assert (entry.word, entry.frequency) == (word, int(frequency))
