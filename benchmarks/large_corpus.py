"""Large corpora, made of copies of pd98.

Plain copies add no features. In a permuted copy, all but the commonest characters change places,
which keeps the statistics of the language and makes new words.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.corpora import PD98, lines_of

_KEPT_CHARACTERS = 500


class Copies(NamedTuple):
    count: float  # Less than 1 means the first part of pd98.
    distinct: int  # Permutations, used in turn. The first changes nothing.

    def file(self, folder: Path) -> Path:
        """Written only if `folder` does not have it yet."""
        path = folder / f"{PD98.stem}-{_size()}-{self.count}x{self.distinct}.txt"
        if not path.exists():
            partial = path.with_suffix(".partial")
            texts = (
                permuted_text(number % self.distinct, self._share) for number in range(self._whole)
            )
            with partial.open("w", encoding="utf-8") as stream:
                stream.writelines(texts)
            partial.replace(path)
        return path

    def vocabulary(self) -> int:
        words: set[str] = set()
        for number in range(self.distinct):
            words.update(permuted_text(number, self._share).split())
        return len(words)

    @property
    def _whole(self) -> int:
        return max(1, int(self.count))

    @property
    def _share(self) -> float:
        return min(1, self.count)


def permuted(count: float) -> Copies:
    return Copies(count, max(1, int(count)))


def permuted_text(permutation: int, share: float = 1) -> str:
    """One copy, or its first `share`."""
    codes, rare = _codes(share)
    table = np.arange(codes.max() + 1, dtype="<u4")
    if permutation:
        table[rare] = np.random.default_rng(permutation).permutation(rare)
    return table[codes].tobytes().decode("utf-32-le")


def characters_in_a_copy() -> int:
    return len("".join(PD98.read_text("utf-8-sig").split()))


def _size() -> int:
    """Tells the copies of one edition from those of another."""
    return PD98.stat().st_size


@cache
def _codes(share: float) -> tuple[np.ndarray, np.ndarray]:
    """The text, and the characters that are permuted."""
    lines = lines_of(PD98)
    text = "".join(f"{line}\n" for line in lines[: round(share * len(lines))])
    codes = np.frombuffer(text.encode("utf-32-le"), "<u4")
    counts = np.bincount(codes)
    ranked = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    characters = [code for code in ranked if not chr(code).isspace()]
    return codes, np.array(characters[_KEPT_CHARACTERS:])
