import gzip
import io
import os
import random
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from memm_mpi import limits
from memm_mpi.corpus import read_lines, read_text, text
from memm_mpi.errors import InputError


def lines_of(source, encoding="utf-8"):
    return [line for _, line in read_lines(source, encoding)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32-be", "gb18030"])
def test_lines_match_universal_newlines_in_pieces_of_any_size(write, monkeypatch, encoding):
    rng = random.Random(1)
    for _ in range(60):
        content = "".join(rng.choices("a湖𠮷 \r\n\x85\u2028\x0c", k=rng.randrange(30)))
        data = content.encode(encoding)
        monkeypatch.setattr(text, "PIECE_BYTES", rng.randint(1, 9))
        expected = [line.removesuffix("\n") for line in io.StringIO(content, newline=None)]
        path = write(rng.choice([data, gzip.compress(data)]))
        assert list(read_lines(path, encoding)) == list(enumerate(expected, 1))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "gb18030"])
def test_byte_order_marks_go_only_from_the_start_of_lines(write, encoding):
    path = write("\ufeff湖\n\ufeff水\ufeff\n".encode(encoding))
    assert lines_of(path, encoding) == ["湖", "水\ufeff"]


@pytest.mark.parametrize("piece", [1, 2, 5, 1000])
@pytest.mark.parametrize(
    ("encoding", "bad"),
    [
        ("utf-8", b"ab\xff\nmore\n"),
        ("utf-8", "湖".encode()[:2]),
        ("utf-8-sig", b"\xff\n"),
        ("gbk", b"a\x81\n"),
        ("utf-16", b"\x00\xdc\n\x00"),
    ],
)
def test_bad_bytes_follow_the_lines_before_them(write, monkeypatch, piece, encoding, bad):
    monkeypatch.setattr(text, "PIECE_BYTES", piece)
    lines = read_lines(write("湖水\r\n山\r".encode(encoding) + bad), encoding)
    assert [next(lines), next(lines)] == [(1, "湖水"), (2, "山")]
    with pytest.raises(InputError, match=r"line 3: .*--encoding"):
        next(lines)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("content", ["plain text\n", "好\r\n好\r\n"])
def test_utf16_is_not_taken_for_utf8(write, content, encoding):
    with pytest.raises(InputError, match="--encoding"):
        lines_of(write(content.encode(encoding)))


def test_a_nul_inside_a_line_is_text(write):
    assert lines_of(write("前\0后")) == ["前\0后"]


@pytest.mark.parametrize("encoding", ["utf-9", "hex", "rot13", ""])
def test_unknown_encodings(write, encoding):
    with pytest.raises(InputError, match="unknown --encoding"):
        lines_of(write("a"), encoding)


def test_unreadable_paths(tmp_path):
    for path, cause in [(tmp_path / "absent", "No such file"), (tmp_path, "directory")]:
        with pytest.raises(InputError, match=f"{path.name}: .*{cause}"):
            lines_of(path)


def test_gzip_members_join_and_damage_is_refused(write):
    data = gzip.compress("湖 水\n".encode() * 50)
    assert lines_of(write(data + data)) == ["湖 水"] * 100
    for damaged in data[:2], data[:-3], data[:10] + b"\xff" * 20, data[:-8] + bytes(8):
        with pytest.raises(InputError, match="gzip"):
            lines_of(write(damaged))


def test_an_overlong_line_is_refused_unread(monkeypatch, write):
    with write(b"ok\n" + b"x" * 2 * limits.LINE_LENGTH).open("rb", 0) as stream:
        monkeypatch.setattr(sys, "stdin", stream)
        with pytest.raises(InputError, match="<stdin>, line 2: longer than"):
            lines_of("-")
        assert limits.LINE_LENGTH < stream.tell() < 1.2 * limits.LINE_LENGTH


def test_a_line_at_the_limit_is_read(write):
    assert len(lines_of(write(b"x" * limits.LINE_LENGTH + b"\r\n"))[0]) == limits.LINE_LENGTH


def test_a_pipe_is_answered_line_by_line(monkeypatch):
    reading, writing = os.pipe()
    with os.fdopen(reading) as stdin, ThreadPoolExecutor() as pool, os.fdopen(writing, "wb") as out:
        monkeypatch.setattr(sys, "stdin", stdin)
        pieces = read_text("-")
        for sent, piece in [(b"\n", (1, "\n")), (b"a\r", (2, "a\n")), (b"\nb\nc", (3, "b\n"))]:
            os.write(out.fileno(), sent)
            assert pool.submit(next, pieces).result(timeout=60) == piece


def test_gzip_through_a_fifo(tmp_path):
    fifo = tmp_path / "fifo"
    os.mkfifo(fifo)
    with ThreadPoolExecutor() as pool:
        pool.submit(fifo.write_bytes, gzip.compress(b"a\nb"))
        assert lines_of(fifo) == ["a", "b"]
