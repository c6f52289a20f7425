from importlib.util import find_spec
from pathlib import Path

import pytest

from memm_mpi import InputError
from memm_mpi.corpus import read_word_list
from tests.support import CHUNKS, INPUTS, SAMPLE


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
    found = [(entry.word, entry.frequency, entry.line) for entry in read_word_list(path)]
    assert found == [(word, frequency, 1), (word, frequency, 4)]


@pytest.mark.parametrize(
    ("line", "word", "frequency", "tag"),
    [
        ("面包 3 n", "面包", 3, "n"),
        ("Blue Fern\tnz", "Blue Fern", None, "nz"),
        ("希望 n 96 v 386 vn 25", "希望", 507, "v"),
        ("希望\tn\t96\tv\t386", "希望", 482, "v"),
        ("希望,n,0,v,386", "希望", 386, "v"),
        ("Blue Fern nz 7", "Blue Fern", 7, "nz"),
        ("Galaxy Note 10", "Galaxy Note", 10, None),
        ("面包 NN", "面包", None, "NN"),
        ("面包 \t 12", "面包", 12, None),
        ("面包 1,024", "面包", 1024, None),
        ("面包 3.0 n", "面包", 3, "n"),
        ("面包 13.900677652", "面包", None, None),
        ("面包 0.5", "面包", None, None),
        ("面包 -1.5e-05", "面包", None, None),
        ("Web 2.0", "Web 2.0", None, None),
        ("面包,12", "面包", 12, None),
        ("面包; 12; n", "面包", 12, "n"),
        ("面包，n，12", "面包", 12, "n"),
        ("面包,食品,12", "面包", 12, "食品"),
        ("面包,1.024E+03", "面包", 1024, None),
        ("面包;1\xa0024;n", "面包", 1024, "n"),
        ("面包\t1\xa0024", "面包", 1024, None),
        ("# 9 w", "#", 9, "w"),
        ("面包,,", "面包", None, None),
        ('"面包, 黄油","12","n"', "面包, 黄油", 12, "n"),
        ("東京駅,0,0,500,名詞,固有名詞", "東京駅", None, "名詞"),
        ("12,480", "12,480", None, None),
        ("12,480 5 m", "12,480", 5, "m"),
        ("1,2-丙二醇", "1,2-丙二醇", None, None),
        ("不怕慢，就怕站 3 l", "不怕慢，就怕站", 3, "l"),
        (", 9 w", ",", 9, "w"),
        ('" 9 w', '"', 9, "w"),
    ],
)
def test_frequencies_and_tags(write, line, word, frequency, tag):
    assert list(read_word_list(write(line))) == [(word, frequency, 1, tag)]


@pytest.mark.parametrize(
    ("name", "entry"),
    [
        ("word_pos_freq.dict", ("星环咖啡", 1024, 1, "nz")),
        ("commas.dict", ("星环咖啡", 1, 1, "nz")),
        ("zero_count.dict", ("咖啡", 0, 1, None)),
    ],
)
def test_published_forms(name, entry):
    assert list(read_word_list(INPUTS / "reported" / name)) == [entry]


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (SAMPLE, "a segmented corpus"),
        (CHUNKS, "a corpus in columns"),
        (INPUTS / "expected.columns", "a corpus in columns"),
        (INPUTS / "same/columns_lower.txt", "a corpus in columns"),
        (INPUTS / "same/treebank.conllu", "a CoNLL-U corpus"),
        (INPUTS / "same/peoples_daily_1998.txt", "a corpus of tagged words"),
        (INPUTS / "refused/unsegmented.txt", "raw text"),
        (INPUTS / "same/tabs.txt", "a segmented corpus"),
        ("湖水_NN 很_AD", "a corpus of tagged words"),
        ("湖水 很 清 。", "a segmented corpus"),
        ("The train left.\nIt was late.", "raw text"),
        ('{"word": "面包", "freq": 3}\n' * 2, "JSON"),
        ('[\n  "面包",\n  "咖啡"\n]', "JSON"),
        ('{\n"面包": 3,\n"咖啡": 4\n}', "JSON"),
        ("<words>\n<w>面包</w>\n<w>咖啡</w>\n</words>", "XML"),
        ("word,freq\n面包,3", "a table with a header"),
        ("食品\n\n词语\t词频\n面包\t3", "a table with a header"),
        ("1\t面包\t30\n2\t咖啡\t20", "a table that starts with a number"),
        ("     30 面包\n     20 咖啡", "a table that starts with a number"),
        ("面包,咖啡,牛奶", "a table with several words"),
    ],
)
def test_other_files_are_refused_as_what_they_are(write, content, kind):
    path = content if isinstance(content, Path) else write(content)
    with pytest.raises(InputError, match=rf"{path.name}, line \d+: this seems to be {kind}"):
        list(read_word_list(path))


@pytest.mark.parametrize(
    "words",
    [
        ["New York City", "Apple Computer Inc.", "Bank of America Co.", "học sinh"],
        ["不怕慢，就怕站", "活到老，学到老", "人生如戏，戏如人生"],
        ["<s>", "</s>", "[", "{", '"', "1", "2", "面包", "公里/h"],
    ],
)
def test_odd_words_are_still_words(write, words):
    assert [entry.word for entry in read_word_list(write("\n".join(words)))] == words


def test_comments_and_empty_rows_are_skipped(write):
    path = write("# Exported today\nsep=;\n;;;\n面包;3;n\n")
    assert list(read_word_list(path)) == [("面包", 3, 4, "n")]


def test_an_empty_list_gives_a_warning(write):
    with pytest.warns(UserWarning, match="file1.txt: no words in it"):
        assert not list(read_word_list(write("\ufeff\n \n")))


@pytest.mark.skipif(not find_spec("jieba"), reason="jieba is not installed")
def test_jiebas_own_dictionary():
    path = Path(find_spec("jieba").origin).with_name("dict.txt")
    rows = map(str.split, path.read_text("utf-8").splitlines())
    for entry, (word, frequency, tag) in zip(read_word_list(path), rows, strict=True):
        assert (entry.word, entry.frequency, entry.tag) == (word, int(frequency), tag)


@pytest.mark.skipif(not find_spec("jieba"), reason="jieba is not installed")
def test_jiebas_idf_file():
    path = Path(find_spec("jieba").origin).parent / "analyse" / "idf.txt"
    words = [line.split()[0] for line in path.read_text("utf-8").splitlines()]
    assert [entry.word for entry in read_word_list(path)] == words
