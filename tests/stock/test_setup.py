"""From an empty cache, with real processes."""

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import pytest

from tests.support import MEMM_MPI, run

pytestmark = pytest.mark.corpora

ON_THREADS = """
from concurrent.futures import ThreadPoolExecutor
from memm_mpi.stock import stock_model_path

with ThreadPoolExecutor(3) as pool:
    print(*{asked.result() for asked in [pool.submit(stock_model_path) for _ in range(3)]})
"""
SENTENCE = "中华人民共和国国家发展和改革委员会今天发布了新的产品和服务"
TEXT = f"{SENTENCE}\n\n见 https://example.org/?a=1 或 a@b.cn 👍🏽 3.14\n{SENTENCE * 1000}\n"


class Race(NamedTuple):
    cache: Path
    env: dict
    results: list


@pytest.fixture(scope="module")
def race(tmp_path_factory):
    """Processes and threads that all want the model, some of them as a launcher's ranks."""
    folder = tmp_path_factory.mktemp("cache")
    env = {"NUMBA_CACHE_DIR": folder}
    with ThreadPoolExecutor() as pool:
        racers = [
            pool.submit(run, sys.executable, "-c", ON_THREADS, env=env | launcher)
            for launcher in ({"PMI_RANK": rank, "PMI_SIZE": 3} for rank in range(3))
        ]
    return Race(folder / "memm-mpi", env, [racer.result() for racer in racers])


def test_racers_build_it_once_and_are_told_its_terms(race):
    (model,) = race.cache.glob("*stock*")
    assert {result.stdout for result in race.results} == {f"{model}\n"}
    notes = "".join(result.stderr for result in race.results)
    assert notes.count("Building the stock model") == notes.count("research use only") == 1


def test_after_setup_no_way_of_segmenting_compiles(race, write, tmp_path):
    def command(*arguments):
        return run(MEMM_MPI, *arguments, env=race.env, input=TEXT)

    copy = tmp_path / "copy.h5"
    assert "Compiling" in (saved := command("setup", "-o", copy)).stderr
    assert saved.stdout == f"{copy}\n"
    compiled = set(race.cache.iterdir())

    dictionaries = [[]]
    for word in SENTENCE[:2], SENTENCE[:6], SENTENCE[:12]:
        soft, never = ["--user-dict", write(f"{word}\n")], ["--user-dict", write(f"{word} 0\n")]
        dictionaries += soft, never, [*soft, "--force-dict"]
    for flags in dictionaries:
        command("segment", *flags)
        command("segment", *flags, "--to", "jsonl", "--nbest", 4)
        command("segment", *flags, "--search")
    assert command("segment", "-m", copy).stdout == command("segment").stdout
    command("segment", "--rules", "none")
    command("evaluate", write("今天  天气  很  好\n"))
    command("inspect", "--explain", SENTENCE)
    assert Path(command("setup").stdout.strip()) in compiled
    assert set(race.cache.iterdir()) == compiled
