import hashlib
import pickle
import random
import zlib

import pytest

from memm_mpi.corpus import CorpusReader, parse_segmented, text
from memm_mpi.errors import InputError

SENTENCE = {
    "words": "湖水 很 清\n",
    "pos": "湖水/n 很/d 清/a\n",
    "delimited": "湖水|很|清\n",
    "inline": "湖/b 水/e 很/s 清/s\n",
    "columns": "湖\tB\n水\tE\n很\tS\n清\tS\n\n",
    "conllu": "# text\n"
    + "".join(f"1\t{w}" + "\t_" * 8 + "\n" for w in ("湖水", "很", "清"))
    + "\n",
}


def outcome(path, size):
    try:
        blocks = CorpusReader([path]).blocks(lambda: size)
        return [words for block in blocks for words in parse_segmented(block).sentences()]
    except InputError as error:
        return str(error)


@pytest.mark.parametrize("form", SENTENCE)
def test_results_and_errors_do_not_depend_on_the_cuts(write, monkeypatch, form):
    monkeypatch.setattr("memm_mpi.corpus.opening.OPENING_CHARACTERS", 90)
    monkeypatch.setattr("memm_mpi.corpus.reader.OPENING_CHARACTERS", 90)
    rng = random.Random(4)
    damage = [b"\n", b" \n", b"\xff\n", b"x\n", b"x\tB\n", b"x\tE\n", b"x/b\n", b" \tS\n"]
    for _ in range(40):
        lines = (SENTENCE[form] * 20).encode().splitlines(keepends=True)
        for line in rng.choices(damage, k=rng.randrange(4)):
            lines.insert(rng.randint(0, len(lines)), line)
        path = write(b"".join(lines))
        expected = outcome(path, 1 << 20)
        for size in 1, 7, 60:
            monkeypatch.setattr(text, "PIECE_BYTES", rng.choice([3, 50, 4096]))
            assert outcome(path, size) == expected


def test_each_file_has_its_own_form_and_checksum(write):
    paths = [write("\ufeff" + content.replace("\n", "\r\n")) for content in SENTENCE.values()]
    reader = CorpusReader(paths)
    for block in reader.blocks():
        part = parse_segmented(pickle.loads(pickle.dumps(block)))
        assert list(part.sentences()) == [["湖水", "很", "清"]]
    assert reader.files == [
        {
            "name": str(path),
            "form": form,
            "sha256": hashlib.sha256(data).hexdigest(),
            "digest": f"{zlib.crc32(data):08x}-{len(data)}",
        }
        for path, form, data in zip(
            paths, SENTENCE, map(str.encode, SENTENCE.values()), strict=True
        )
    ]


def test_the_size_is_asked_before_each_block(write):
    sizes = iter([1, 14, 1000])
    blocks = CorpusReader([write("\n\n" + SENTENCE["words"] * 6)]).blocks(lambda: next(sizes))
    assert [(b.first_line, b.text.count("\n")) for b in blocks] == [(3, 1), (4, 2), (6, 3)]


def test_the_opening_lines_bind_the_whole_file(write):
    path = write(SENTENCE["pos"] * 5000 + SENTENCE["words"])
    assert "line 5001: '湖水' is not word/TAG" in outcome(path, 1000)


@pytest.mark.parametrize(("sources", "options"), [([], {}), (["a"], {"format": "xml"})])
def test_unusable_settings(sources, options):
    with pytest.raises(InputError):
        CorpusReader(sources, **options)
