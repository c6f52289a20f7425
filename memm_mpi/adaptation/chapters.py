"""Raw text as chapters: runs of lines, each of which can be studied apart from the others."""

import re
from collections.abc import Iterable, Iterator

from memm_mpi.errors import InputError

CHAPTER_LENGTH = 1 << 19  # In characters.
_SENTENCE = re.compile(r"[^\n。！？]*[。！？]+[”’」』）]*|.+")
_SENTENCE_ENDS = "。！？ "


def chapters(texts: Iterable[str], length: int = CHAPTER_LENGTH) -> Iterator[str]:
    """Whole lines that end in LF, about `length` characters at a time. A longer line is split.

    Each text is a line or several, with or without the last line end. The chapters depend on the
    lines alone, and not on how the texts group them.
    """
    enough = length + length // 2  # So that the last chapter is not a scrap.
    waiting: list[str] = []
    size = 0
    for lines in map(_as_lines, texts):
        waiting.append(lines)
        size += len(lines)
        if size < enough:
            continue
        text, start = "".join(waiting), 0
        while size - start >= enough:
            stop = _chapter_end(text, start, start + length)
            yield _ended(text[start:stop])
            start = stop
        waiting, size = [text[start:]], size - start
    if size:
        yield "".join(waiting)


def distinct_sentences(chapter: str) -> list[str]:
    """A repeated sentence says nothing new, and would make all its characters look bonded."""
    return list(filter(None, dict.fromkeys(map(str.strip, _SENTENCE.findall(chapter)))))


def _as_lines(text: object) -> str:
    if not isinstance(text, str):
        raise InputError(f"each text must be a str, not {type(text).__name__}")
    return _ended(text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))


def _ended(text: str) -> str:
    return text if text.endswith("\n") else text + "\n"


def _chapter_end(text: str, start: int, limit: int) -> int:
    """After the last line end, or else the last sentence end, or else anywhere."""
    if stop := text.rfind("\n", start, limit) + 1:
        return stop
    middle = (start + limit) // 2
    return max(text.rfind(mark, middle, limit) for mark in _SENTENCE_ENDS) + 1 or limit
