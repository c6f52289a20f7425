import random
import re
import sys
from pathlib import Path

import pytest

from memm_mpi.corpus import B, E, M, S, Segmented, join_words, read_segmented, render
from memm_mpi.errors import InputError

INPUTS = Path(__file__).parents[1] / "inputs"
ENCODINGS = {".gb18030": "gb18030", ".utf-16": "utf-16"}
CAUSES = {
    "bad_bytes_line_3.txt": "line 3: .*--encoding",
    "blank.txt": "no sentences",
    "illegal_run_line_5.txt": "line 5: tag B cannot follow B",
    "missing_tag_line_3.txt": "line 3: .*tag missing",
    "unknown_tag_line_4.txt": "line 4: unknown tag 'X'",
    "unsegmented.txt": "unsegmented text",
}


def read(path, **options):
    return Segmented.join(read_segmented([path], **options))


def sentences(path, **options):
    return list(read(path, **options).sentences())


@pytest.mark.parametrize("path", sorted((INPUTS / "same").iterdir()), ids=lambda path: path.name)
def test_every_form_gives_the_same_columns(path):
    part = read(path, encoding=ENCODINGS.get(path.suffix, "utf-8"))
    assert render(part, "columns").encode() == (INPUTS / "expected.columns").read_bytes()
    if path.suffix in ENCODINGS:
        with pytest.raises(InputError, match=f"{path.name}.*--encoding"):
            read(path)


@pytest.mark.parametrize("path", sorted((INPUTS / "refused").iterdir()), ids=lambda path: path.name)
def test_refusals_name_the_file_and_cause(path):
    with pytest.raises(InputError, match=f"{path.name}.*{CAUSES[path.name]}"):
        read(path)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("[[东湖/ns 区/n]ns 图书馆/n]nt 开/v", "东湖 区 图书馆 开"),
        ("[市/n [东湖/ns 区/n]/ns]/nt", "市 东湖 区"),
        ("[东湖/ns 区/n ]ns 好/a [东湖/ns]ns", "东湖 区 好 东湖"),
        ("[[/w 注/n ]/w]nz [12]/m [[微笑]/x 脸/n]nz", "[ 注 ] [12] [微笑] 脸"),
        ("长{chang2}/a 行{hang2}长{zhang3}/n {/w }/w", "长 行长 { }"),
        ("http://a.cn/b/x //w 1/3/m", "http://a.cn/b / 1/3"),
        ("大型/b 三十/m 哎呀/e 家里/s", "大型 三十 哎呀 家里"),
        ("湖/B 水/I 清/B", "湖水 清"),
        ("湖 n B\n水 n E\n清 a S", "湖水 清"),
        ("a\tB\n \tM\nb\tE\n\u3000\tS\n湖\tS", "a b 湖"),
        ("时速 80 km/h", "时速 80 km/h"),
        ("the cat sat", "the cat sat"),
        ("ประเทศไทย มี ประชากร มาก", "ประเทศไทย มี ประชากร มาก"),
    ],
)
def test_markup_is_removed_and_data_kept(write, content, words):
    assert sentences(write(content)) == [words.split()]


def test_conllu_skips_ranges_and_empty_nodes(write):
    rows = [("1-2", "del"), ("1", "de"), ("2", "el"), ("2.1", "es"), ("3", "10 000"), ("4", "#")]
    lines = "".join(f"{id_}\t{word}" + "\t_" * 8 + "\n" for id_, word in rows)
    assert sentences(write("# newdoc\n\n# text\n" + lines)) == [["de", "el", "10", "000", "#"]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("湖\tB\n\n水\tS\n", "line 1: tag B cannot end"),
        ("湖\tS\n\n水\tE\n", "line 3: tag E cannot start"),
        ("湖\tS\n水\tM\n清\tE\n", "line 2: tag M cannot follow S"),
        ("湖\tB\n水\tI\n\n清\tI\n", "line 4: tag I cannot start"),
        ("湖\tB\n水\tI\n" * 3 + "清\tS\n", "line 7: unknown tag 'S', expected B or I"),
        ("湖\tS\n水\tS\n清\tx\tS\n", "line 3: 3 columns"),
        ("He PRP B-NP\nran VBD B-VP\n", "line 1: .*--task tag"),
        ("东\tB-LOC\n湖\tI-LOC\n好\tO\n", "line 3: .*--task tag"),
        ("东湖\tns\n很\td\n美\ta\n", "line 1: .*--task tag"),
        ("湖/s\n水/s\n很清/s\n", "line 3: '很清/s' is not one character"),
        ("湖水/n 清/a\n涨/v 了/u 1/3\n", "line 2: '1/3' is not word/TAG"),
        ("湖水/n 清/a\n山/n 很 高/a\n", "line 2: '很' is not word/TAG"),
        ("东湖/ns 区/n]ns\n", "line 1: .*closes a compound"),
        (("1\t湖" + "\t_" * 8 + "\n") * 2 + "3\t水\n", "line 3: not CoNLL-U"),
        ("东湖图书馆今天开放， 欢迎 大家前来借书。\n", "unsegmented"),
        ("湖,B\n水,E\n", "commas or semicolons"),
        ('"湖"\t"B"\n"水"\t"E"\n', "quotes around"),
        ("B\t湖\nE\t水\n", "the tag first"),
        ("", "no sentences"),
    ],
)
def test_faults_are_located(write, content, message):
    with pytest.raises(InputError, match=message):
        read(write(content))


def test_a_given_form_overrides_detection(write):
    assert sentences(write("湖/b 水/e"), format="pos") == [["湖", "水"]]
    assert sentences(write("维 C\n湖 B"), format="words") == [["维", "C"], ["湖", "B"]]
    assert sentences(write("中华人民共和国"), format="words") == [["中华人民共和国"]]


def test_all_whitespace_separates_words(write):
    spaces = [c for c in map(chr, range(sys.maxunicode + 1)) if c.isspace() and c not in "\r\n"]
    assert sentences(write("、\u200b".join(spaces))) == [["、\u200b"] * (len(spaces) - 1)]


def test_sentences_in_memory():
    part = Segmented.from_words([["图书馆", "好"], [], [" "], ("a\nbc",)])
    assert part.codes.tolist() == list(map(ord, "图书馆好abc"))
    assert part.tags.tolist() == [B, M, E, S, S, B, E]
    assert part.lengths.tolist() == [4, 3]
    assert list(Segmented.join([]).sentences()) == []
    assert render(Segmented.join([]), "columns") == ""


@pytest.mark.parametrize("sentence", ["湖水", ["湖", ""], ["湖", 3], None, b"ab"])
def test_unusable_sentences_in_memory(sentence):
    with pytest.raises(InputError, match="sentence 2"):
        Segmented.from_words([["好"], sentence])


def test_rendered_corpora_read_back(write):
    rng = random.Random(2)
    for _ in range(100):
        corpus = [
            ["".join(rng.choices("湖水𠮷BS#/[3.", k=rng.randint(1, 4))) for _ in range(length)]
            for length in rng.choices(range(1, 6), k=rng.randint(1, 5))
        ]
        part = Segmented.from_words(corpus)
        assert sentences(write(render(part, "columns"))) == corpus
        assert sentences(write(render(part, "words")), format="words") == corpus
        assert render(part, "text").replace(" ", "").split() == list(map("".join, corpus))


def test_joining_keeps_a_space_only_inside_an_ascii_run_or_decimal():
    assert join_words(["去", "Blue", "Fern", "吃", "3", "碗", "."]) == "去Blue Fern吃3碗."
    rng = random.Random(3)
    for _ in range(2000):
        words = ["".join(rng.choices("a1.湖", k=rng.randint(1, 2))) for _ in range(5)]
        expected = words[0]
        for index in range(1, 5):
            around = "".join(words[:index]) + "|" + "".join(words[index:])
            expected += " " * bool(re.search(r"[a1]\|[a1]|1\|\.1|1\.\|1", around)) + words[index]
        assert join_words(words) == expected


def test_peoples_daily_reads_the_same_with_and_without_pos(corpora):
    lines = (corpora / "pd98_train.utf8").read_text("utf-8").splitlines()
    expected = [line.split() for line in lines]
    assert sentences(corpora / "pd98_train.utf8") == expected
    assert sentences(corpora / "pd98_train_pos.utf8") == expected


def test_real_raw_text_is_refused(corpora):
    with pytest.raises(InputError, match="unsegmented"):
        read(corpora / "pku_test.utf8")
