"""What kind of thing each character is.

The ranges are spelled out, not taken from `unicodedata`, so that a model reads text the same way
under every version of Python. They are part of the model format: never change one.
"""

from functools import cache

import numpy as np

from memm_mpi.arrays import U8
from memm_mpi.kernels import inline

# Pairs of characters, each the first and last of a range. A later class overrides an earlier one.
_RANGES = {
    "other": "",
    "symbol": "!~\xa1\xbf\u2010\u2bff\u3001\u303f\ufe10\ufe6f\uff5f\uff65\uffe0\uffee"
    "\U0001f000\U0001faff",
    "han": "\u3005\u3005\u3400\u4dbf\u4e00\u9fff\uf900\ufaff\U00020000\U0003ffff",
    "letter": "AZaz\xc0\xd6\xd8\xf6\xf8\u052f\u1e00\u1fff",
    "digit": "09\u0660\u0669\u0966\u096f\u0e50\u0e59\u0ed0\u0ed9\u1040\u1049\u17e0\u17e9",
    "numeral": "".join(2 * each for each in "〇○零一二三四五六七八九十廿卅百千万萬亿億两兩"),
    "date": "".join(2 * each for each in "年月日时時分秒"),
    "point": "".join(2 * each for each in ".·・‧"),
    "hiragana": "\u3041\u309f",
    "katakana": "\u30a1\u30fa\u30fc\u30ff\u31f0\u31ff\uff66\uff9f",
    "hangul": "\u1100\u11ff\u3131\u318e\uac00\ud7a3",
    # Thai, Lao, Myanmar and Khmer.
    "consonant": "\u0e01\u0e2e\u0e81\u0eae\u1000\u102a\u1780\u17b3",
    "vowel-sign": "\u0e30\u0e3a\u0e45\u0e45\u0eb0\u0ebd\u102b\u103e\u17b6\u17d3",
    "leading-vowel": "\u0e40\u0e44\u0ec0\u0ec4",
    "tone-mark": "\u0e47\u0e4e\u0ec8\u0ecd",
}
CLASSES = tuple(_RANGES)
FULL_WIDTH = range(0xFF01, 0xFF5F)


@inline
def fold_width(code: int) -> int:
    """Full-width ASCII as half-width."""
    return code - 0xFEE0 if 0xFF01 <= code <= 0xFF5E else code


def paint(table: U8, ranges: str, value: int) -> None:
    for first, last in zip(ranges[::2], ranges[1::2], strict=True):
        table[ord(first) : ord(last) + 1] = value


@cache
def class_table() -> U8:
    """The index in `CLASSES` of every width-folded code point."""
    table = np.zeros(0x110000, np.uint8)
    for number, ranges in enumerate(_RANGES.values()):
        paint(table, ranges, number)
    return table
