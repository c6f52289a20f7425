"""Answering several inputs piece by piece, with the same output and error whoever does the work."""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import Protocol, TextIO, TypeAlias, TypeVar

from memm_mpi.errors import MemmError
from memm_mpi.parallel.pool import RankPool

Piece = TypeVar("Piece", contravariant=True)
Answer: TypeAlias = Iterable[bytes]  # To one piece. It may end by raising the piece's error.


class Renderer(Protocol[Piece]):
    def render(self, piece: Piece, /) -> Iterable[str]: ...

    def is_bulky(self, piece: Piece, /) -> bool:
        """Whether its answer is too large to hold, and must be written as it is made."""


def answer_in_turn(
    form: Renderer[Piece], inputs: Iterable[Iterable[Piece]]
) -> Iterator[Iterator[Answer]]:
    """For each input, the answers to its pieces."""
    return (map(partial(_answer, form), pieces) for pieces in inputs)


def answer_on_ranks(
    form: Renderer[Piece], inputs: Iterable[Iterable[Piece]], pool: RankPool, threads: int | None
) -> Iterator[Iterator[Answer]]:
    """As `answer_in_turn`. The inputs make one stream, so that small ones keep all ranks busy."""
    results = pool.stream(partial(_prepare, form), _end_to_end(inputs), threads)

    def answers() -> Iterator[Answer]:
        while (result := next(results)) is not None:
            yield result if isinstance(result, _Prepared) else _answer(form, result)

    while True:
        yield answers()


def write_answers(answers: Iterable[Answer], stream: TextIO) -> None:
    for answer in answers:
        stream.buffer.writelines(answer)
        stream.flush()


class _Prepared:
    """An answer that was made in advance, as far as its error."""

    def __init__(self, answer: Answer) -> None:
        parts = []
        self._error: MemmError | None = None
        try:
            for part in answer:
                parts.append(part)
        except MemmError as error:
            self._error = error
        self._bytes = b"".join(parts)

    def __iter__(self) -> Iterator[bytes]:
        yield self._bytes
        if self._error:
            raise self._error


def _answer(form: Renderer[Piece], piece: Piece) -> Answer:
    """Encoded where it is made, which leaves rank 0 only the writing."""
    return (part.encode("utf-8", "backslashreplace") for part in form.render(piece))


def _prepare(form: Renderer[Piece], piece: Piece | None) -> _Prepared | Piece | None:
    return piece if piece is None or form.is_bulky(piece) else _Prepared(_answer(form, piece))


def _end_to_end(inputs: Iterable[Iterable[Piece]]) -> Iterator[Piece | None]:
    for pieces in inputs:
        yield from pieces
        yield None
