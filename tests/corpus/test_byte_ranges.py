import gzip
import os
import random
import zlib
from itertools import pairwise

import pytest

from memm_mpi.corpus import CorpusReader, parse_segmented, text
from memm_mpi.corpus.byte_ranges import ByteRange, fingerprint, is_divisible
from memm_mpi.corpus.digest import Digest
from memm_mpi.corpus.formats import FORMATS
from tests.corpus.test_reader import SENTENCE


def sentences_of(path, form, encoding):
    blocks = CorpusReader([path], format=form, encoding=encoding, allow_raw_text=True).blocks()
    return [words for block in blocks for words in parse_segmented(block).sentences()]


@pytest.mark.parametrize("encoding", ["utf-8", "gb18030"])
@pytest.mark.parametrize("form", SENTENCE)
def test_every_split_gives_the_same_lines_and_sentences(write, monkeypatch, form, encoding):
    monkeypatch.setattr(text, "PIECE_BYTES", 7)
    rng = random.Random(5)
    lines = [
        rng.choice(["", "\ufeff"]) + (line or rng.choice(["", "\u3000"]))
        for line in (SENTENCE[form] * 12).splitlines()
    ]
    content = "".join(line + rng.choice(["\r\n", "\r", " \n"]) for line in lines)
    data = content.rstrip().encode(encoding)
    path, sentence_end = write(data), FORMATS[form].sentence_end
    whole = "".join(piece for _, piece in text.read_text(path, encoding))
    starts = {
        ByteRange(path, at, min(at + rng.randrange(1, 99), len(data))).find_sentence_start(
            sentence_end, encoding
        )
        for at in range(len(data))
    }
    spans = list(pairwise([*sorted(starts - {None}), len(data)]))
    assert len(spans) >= 11
    seen, sentences = "", []
    for start, stop in spans:
        span = ByteRange(path, start, stop)
        assert ByteRange(path, 0, start).count_line_ends() == seen.count("\n")
        seen += "".join(piece for _, piece in span.read_text(encoding, 1))
        sentences += sentences_of(write(data[start:stop]), form, encoding)
    assert seen == whole and sentences == [["湖水", "很", "清"]] * 12


def test_digests_add_up_to_the_crc_of_the_whole():
    rng = random.Random(6)
    data = rng.randbytes(200_000)
    total = Digest()
    for start, stop in pairwise([0, 0, *sorted(rng.sample(range(len(data)), 9)), len(data)]):
        part = Digest()
        part.update(data[start:stop])
        total += part
    assert total == Digest(zlib.crc32(data), len(data))


def test_only_plain_files_in_plain_encodings_are_divided(write, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    others = ["-", tmp_path, tmp_path / "pipe", tmp_path / "absent", write(gzip.compress(b"a b"))]
    assert not any(map(fingerprint, others)) and fingerprint(write("a b"))
    assert all(map(is_divisible, ["UTF8", "gbk", "big5hkscs", "latin-1", "sjis"]))
    assert not any(map(is_divisible, ["utf-16-le", "utf-7", "hz", "iso2022_jp", "cp037", "no"]))
