"""Ranks that read their own byte ranges get the corpus that one process reads."""

import gzip
import json
import os
import random
import sys
from pathlib import Path

import pytest

from tests.support import run

pytestmark = [pytest.mark.mpi, pytest.mark.slow]
RANKS = 3
SHARED = ["formats", "small files", "tags", "one tag", "doubts"]
THROUGH_ROOT = ["gzip", "unshared", "namesake"]
FAULTY = ["bad row", "bad byte", "warning after", "bad opening", "other width"]
SPELLINGS = {
    "words": lambda words: " ".join(words) + "\n",
    "pos": lambda words: " ".join(f"{word}/{'nv'[len(word) % 2]}" for word in words) + "\n",
    "columns": lambda words: (
        "".join(f"{c}\t{'BI'[n > 0]}\n" for w in words for n, c in enumerate(w)) + "\n"
    ),
    "conllu": lambda words: "".join(f"1\t{w}\t_\tX" + "\t_" * 6 + "\n" for w in words) + "\n",
}


def text(form, count, seed=0):
    rng = random.Random(seed)
    vocabulary = ["湖水", "很", "清", "我们", "去", "图书馆", "看", "书"]
    sentences = (rng.choices(vocabulary, k=rng.randint(3, 9)) for _ in range(count))
    return "".join(map(SPELLINGS[form], sentences))


def corpora(folder):
    def save(name, content):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return str(folder / name)

    words = save("words", "\ufeff\n\n" + text("words", 6000).replace("\n", "\r\n"))
    columns = save("columns", text("columns", 4000).replace("\n", "\r").rstrip())
    conllu = save("conllu", text("conllu", 2000))
    pos = text("pos", 1500)
    doubts = save("doubts", pos + "[湖水/n 清/v\n" + pos + "[我们/n 去/v\n" + pos)
    titled = save("titled", "My corpus\n\n" + text("columns", 50))
    rows = text("columns", 2000).replace("\n", "\r\n").encode()
    for rank in range(RANKS):
        (folder / f"host{rank}").mkdir()
        os.utime(
            save(f"host{rank}/namesake", text("words", 6000).replace("书", "书本"[rank > 1])),
            (0, 0),
        )
    save("host0/unshared", text("words", 6000))
    return {
        "formats": ("segment", [words, columns, conllu, save("pos", pos), words]),
        "small files": ("segment", [save(f"small{n}", text("words", 150, n)) for n in range(40)]),
        "tags": ("tag", [conllu, titled, columns]),
        "one tag": ("tag", [conllu]),
        "doubts": ("segment", [doubts, doubts]),
        "gzip": ("segment", [words, save("gzip", gzip.compress(pos.encode()))]),
        "unshared": ("segment", ["unshared"]),
        "namesake": ("segment", ["namesake"]),
        "bad row": (
            "segment",
            [doubts, save("row", rows + b"x\n\n" + rows + b"\xff\n" + rows), doubts],
        ),
        "bad byte": ("segment", [save("undecodable", rows + b"\xff\n" + rows + b"x\n\n" + rows)]),
        "warning after": (
            "segment",
            [
                save("early", rows + b"x\n\n" + rows),
                doubts,
                save("byte", rows + b"\xff\n" + rows + b"x\n\n" + rows),
            ],
        ),
        "bad opening": ("segment", [str(folder / "row"), save("blank", "\n")]),
        "other width": ("tag", [columns, save("wide", "a b NN\nc d VB\n")]),
    }


@pytest.fixture(scope="module")
def outcomes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shared")
    command = sys.executable, Path(__file__).with_name("read_on_ranks.py"), folder
    cases = json.dumps(corpora(folder))
    for ranks in None, RANKS:
        run(*command, cases, ranks=ranks)
    return [json.loads((folder / f"results{size}.json").read_text()) for size in (1, RANKS)]


@pytest.mark.parametrize("name", SHARED + THROUGH_ROOT)
def test_ranks_read_what_one_process_does(outcomes, name):
    alone, together = (each[name] for each in outcomes)
    assert together["sentences"] == alone["sentences"]
    assert together["warnings"] == alone["warnings"]
    assert len(alone["warnings"]) == {"tags": 1, "one tag": 1, "doubts": 2}.get(name, 0)
    unread = {"sha256": ""} if name in SHARED else {}
    assert together["files"] == [file | unread for file in alone["files"]]
    assert max(together["sizes"]) < 1.05 * sum(together["sizes"]) / RANKS


@pytest.mark.parametrize("name", FAULTY)
def test_ranks_report_the_first_error(outcomes, name):
    alone, together = (each[name] for each in outcomes)
    assert ", line " in alone["error"] and together == alone
