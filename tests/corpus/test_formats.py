"""Corpora as other tools write them."""

from pathlib import Path

import pytest

from memm_mpi import settings
from memm_mpi.corpus import (
    FORMATS,
    CorpusReader,
    Segmented,
    Tagged,
    read_segmented,
    read_tagged,
    read_token_rows,
)
from memm_mpi.errors import InputError

REPORTED = Path(__file__).parents[1] / "inputs" / "reported"
ENTITIES = "Mara\tB-PER\nleft\tO\n\nOslo\tB-LOC\nsleeps\tO\n"
PARTS_OF_SPEECH = "湖水 n\n很 d\n清 a\n\n天 n\n蓝 a\n"

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture
def file(write):
    """A reported file by its name, or a new one with this text."""
    return lambda text: write(text) if "\n" in text else REPORTED / text


def words(path, **options):
    return list(map(" ".join, Segmented.join(read_segmented([path], **options)).sentences()))


def rows(*paths):
    return [row for rows in Tagged.join(read_tagged(paths)).sentences() for row in rows]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("word_tag.txt", ["湖水 很 清 。", "今天 天气 好"]),
        ("湖水#NN 很#AD ##PU\n", ["湖水 很 #"]),
        ("湖水_n a_b_x __w [_w\n湖水_n 很_d\n", ["湖水 a_b _ [", "湖水 很"]),
        ("It_PRP ran_VBD ._.\n", ["It ran ."]),
        ("học_sinh Việt_Nam chăm_chỉ học\n", ["học_sinh Việt_Nam chăm_chỉ học"]),
        ("học_sinh/N đi/V\n", ["học_sinh đi"]),
        ("two_tags.txt", ["湖 很 清"]),
        ("湖/名詞/ミズウミ は/助詞/ワ 1/2/名詞/ハンブン\n", ["湖 は 1/2"]),
        ("Blue/nx  /w Fern/nx\n", ["Blue Fern"]),
        ("trailing_slashes.txt", ["湖水 很 清 。", "天 很 蓝"]),
        ("涨/ 1/3/ // 米/ \n", ["涨 1/3 / 米"]),
        ("湖水 / 很 / / / 清\n", ["湖水 很 / 清"]),
        ("湖水/很/清/。\n天/蓝\n", ["湖水 很 清 。", "天 蓝"]),
        ("bars.txt", ["湖水 很 清 。", "天 很 蓝"]),
        ("<NE>สมชาย</NE>|ไป| |<AB>กทม.</AB>|||\n", ["สมชาย ไป กทม. |"]),
        ("six_tags.columns", ["图书馆员 好"]),
        ("图 B\n书 M1\n馆 M2\n员 E\n好 S\n", ["图书馆员 好"]),
        ("b_seg.columns", ["湖水 清"]),
        ("湖 B-n\n水 I-n\n清 B-a\n", ["湖水 清"]),
        ("湖/B-n 水/E-n 清/S-a\n", ["湖水 清"]),
        ("湖_B 水_E 清_S\n", ["湖水 清"]),
        ("-DOCSTART- O\na S\n  S\n\u3000 S\n\t\tS\n  湖 B\n水 E\n", ["a 湖水"]),
    ],
)
def test_words(file, text, expected):
    assert words(file(text)) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("word_tag.txt", "湖水,NN|很,AD|清,VA|。,PU|今天,NT|天气,NN|好,VA"),
        ("湖/n/O 东湖/ns/S-Ns\n", "湖,n,O|东湖,ns,S-Ns"),
        ("space_token.columns", "我,O|用,O|\u3000,O|云,B-PRO| ,O|盘,B-PRO"),
        ("tab_token.columns", "我,O|\t,O|云,B-PRO"),
        ("a O\n10\u00a0000 B-NUM\nb O\n", "a,O|10\u00a0000,B-NUM|b,O"),
        (
            "short_docstart.conll",
            "Mara,-X-,_,B-PER|left,-X-,_,O|Oslo,-X-,_,B-LOC|sleeps,-X-,_,O",
        ),
        ("no_upos.conllu", "湖水,n|清,a"),
    ],
)
def test_tags(file, text, expected):
    assert "|".join(map(",".join, rows(file(text)))) == expected


@pytest.mark.parametrize(
    "name", ["space_token.columns", "tab_token.columns", "short_docstart.conll"]
)
def test_a_training_file_can_be_tagged(name):
    read = read_token_rows(REPORTED / name)
    assert [row for _, _, sentence in read for row in sentence] == rows(REPORTED / name)


@pytest.mark.parametrize("read", [words, rows])
@pytest.mark.parametrize(
    ("text", "what"),
    [
        ("lines.jsonl", "JSON"),
        ('[\n {\n  "id": 1,\n  "text": "湖水"\n }\n]\n', "JSON"),
        ("['湖水', '很', '清']\n", "JSON"),
        ('<s n="1"><w POS="n">湖水</w> <w POS="a">清</w></s>\n', "XML"),
        ("<S ID=1>\n湖水_NN 清_VA\n</S>\n", "SGML"),
        ("湖\t名詞,一般,*,*,*,*,湖\nだ\t助動詞,*,*,*,*,*,だ\nEOS\n", "MeCab"),
        ("湖\tミズウミ\t湖\t名詞-一般\nだ\tダ\tだ\t助動詞\nEOS\n", "ChaSen"),
        ("( (IP (NN 湖水) (VA 清)) )\n", "trees"),
        ("B-PER NNP Mara\nO VBD left\nO RB now\n", "the tag first"),
        ("unknown_tags.columns", "line 1: .*partial label"),
        ("用 S\n微 B|S\n信 E|S\n", "line 2: .*partial label"),
    ],
)
def test_other_formats_are_refused_as_what_they_are(file, read, text, what):
    with pytest.raises(InputError, match=what):
        read(file(text))


@pytest.mark.parametrize(
    ("text", "what"),
    [
        ("湖水:n 很:d 清:a\n", "hold ':'"),
        ("湖_名詞 は_助詞 青い_形容詞\n", "hold '_'"),
        ("the_det lake_noun is_verb\n" * 20, "hold '_'"),
        ("湖\n水\n很\n清\n。\n", "without tags"),
        ("湖水 120\n天气 45\n图书馆 31\n", "a table"),
        ("".join(f"{chr(0x4E00 + n)} {'名动'[n % 2]}词\n" for n in range(50)), "a table"),
    ],
)
def test_words_must_look_like_words_unless_the_form_is_given(write, text, what):
    with pytest.raises(InputError, match=what):
        words(write(text))
    assert words(write(text), format="words") == text.splitlines()


def test_entities_are_not_words(write):
    with pytest.raises(InputError, match="--task tag"):
        words(write("去/O 东/B-LOC 湖/I-LOC\n"))


def test_an_open_bracket_is_kept():
    with pytest.warns(UserWarning, match=r"open_bracket.txt, line 1: '\[0/n'"):
        assert words(REPORTED / "open_bracket.txt") == ["时间 [0 文件"]


@pytest.mark.parametrize("size", [1, 1 << 20])
def test_a_file_gets_one_warning_wherever_its_brackets_are(write, size):
    path = write("[东湖/ns 区/n]ns [/w\n" * 2000 + "[0/n [东湖/ns 区/n]ns\n" * 3)
    with pytest.warns(UserWarning, match="line 2001") as caught:
        list(CorpusReader([path]).blocks(lambda: size))
    assert len(caught) == 1


def test_a_corpus_with_one_tag_gets_a_warning(write):
    outside = write("a O\n\n" * 5000)
    with pytest.warns(UserWarning, match="every token has the tag 'O'"):
        rows(outside)
    assert len(rows(outside, write("a O\n\n" * 5000 + "b B-X\n"))) == 10001


@pytest.mark.parametrize("header", ["token\ttag", "Word\tPOS", "字\t标签"])
def test_a_header_is_refused(write, header):
    with pytest.raises(InputError, match=r"line 1: .*header"):
        rows(write(f"{header}\n{ENTITIES}"))


@pytest.mark.parametrize(
    ("text", "line"),
    [
        (f"Training data\n\n{ENTITIES}", 1),
        (f"{ENTITIES}\n#doc\t2\n{ENTITIES}\n#doc\t3\n{ENTITIES}", 7),
        (f"人民日报 语料\n{PARTS_OF_SPEECH}", 1),
        (f"Exported: 2024-03-18\n{PARTS_OF_SPEECH}", 1),
    ],
)
def test_a_title_or_metadata_gets_one_warning(write, text, line):
    with pytest.warns(UserWarning, match=f"line {line}: .*title or metadata") as caught:
        rows(write(text))
    assert len(caught) == 1


def test_the_format_option_offers_every_form():
    assert settings.OPTIONS["format"].kind == tuple(FORMATS)
