"""The real corpora, and scoring against them."""

import os
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from benchmarks.processes import scratch
from memm_mpi.corpus import join_words, read_segmented, read_tagged
from memm_mpi.evaluation import WordScorer

Cut = Callable[[str], Iterable[str]]

if not os.environ.get("MEMM_MPI_CORPORA"):
    sys.exit("Set MEMM_MPI_CORPORA to the folder of corpora that data/README.md describes.")
FOLDER = Path(os.environ["MEMM_MPI_CORPORA"]).resolve()
PD98, PD98_POS = FOLDER / "pd98_train.utf8", FOLDER / "pd98_train_pos.utf8"
PKU_GOLD, PKU_TEXT = FOLDER / "pku_test_gold.utf8", FOLDER / "pku_test.utf8"
PKU_WORDS, CITYU = FOLDER / "pku_training_words.utf8", FOLDER / "cityu_test_gold.utf8"
GSD_DEV, GSD_TEST = FOLDER / "gsdsimp_dev.conllu", FOLDER / "gsdsimp_test.conllu"
DOMAINS = {name: FOLDER / f"{name.lower()}_gold.utf8" for name in ("FR", "ZX", "PT")}
PT_RAW = FOLDER / "pt_raw.utf8"
CONLL_TRAIN, CONLL_TEST = FOLDER / "conll2000_train.txt", FOLDER / "conll2000_test.txt"
CONLL_TEMPLATES = Path(__file__).parents[1] / "data" / "templates" / "conll2000.txt"


def lines_of(path: Path) -> list[str]:
    return [line for line in path.read_text("utf-8-sig").splitlines() if line.strip()]


def write_lines(name: str, lines: Iterable[str]) -> Path:
    path = scratch(name)
    with path.open("w", encoding="utf-8") as stream:
        stream.writelines(f"{line}\n" for line in lines)
    return path


def write_columns(name: str, tagged: Iterable[Iterable[Sequence[str]]]) -> Path:
    """A column file of these sentences."""
    return write_lines(name, (line for rows in tagged for line in (*map("\t".join, rows), "")))


def bulk_text(megabytes: int) -> tuple[Path, int]:
    """A file of copies of the PKU test text, and its characters."""
    lines = lines_of(PKU_TEXT)
    copies = -(-megabytes * 10**6 // len("\n".join(lines).encode()))
    return write_lines("bulk.txt", lines * copies), copies * sum(map(len, lines))


@cache
def split(path: Path, share: float) -> tuple[Path, Path]:
    """Files of the first `share` of a corpus's lines, and of the rest."""
    lines = lines_of(path)
    cut = int(share * len(lines))
    return write_lines(path.name, lines[:cut]), write_lines(path.name, lines[cut:])


@cache
def sentences(path: Path) -> list[list[str]]:
    return [words for part in read_segmented([path]) for words in part.sentences()]


def tagged_sentences(path: Path) -> list[list[list[str]]]:
    return [rows for part in read_tagged([path]) for rows in part.sentences()]


def score(cut: Cut, gold: Path = PKU_GOLD) -> dict[str, Any]:
    """What `memm-mpi evaluate` gives, for any segmenter. OOV is against PKU's word list."""
    scorer = WordScorer(set(lines_of(PKU_WORDS)))
    for words in sentences(gold):
        tokens = ("".join(token.split()) for token in cut(join_words(words)))
        scorer.add(words, [token for token in tokens if token])
    return scorer.scores()
