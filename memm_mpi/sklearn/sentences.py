"""`X` and `y`, in whatever containers they come. Each is read once, and is not copied."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import zip_longest
from operator import eq
from typing import Any, Protocol, TypeAlias

from memm_mpi.corpus.attributed import Attributed, in_sentence
from memm_mpi.corpus.items import Item
from memm_mpi.errors import InputError


class ItemSequence(Protocol):
    """python-crfsuite's, which cannot be iterated."""

    def items(self) -> list[dict[str, float]]: ...


Sentence: TypeAlias = Iterable[Item] | ItemSequence
Labels: TypeAlias = Iterable[str]

_ENDED = object()


def items_of(sentence: Any) -> Sequence[Item]:
    if isinstance(sentence, list):
        return sentence
    if hasattr(sentence, "items") and not isinstance(sentence, Iterable):
        return sentence.items()
    return list(_iterate(sentence, "a sentence must be a list with a dict or list for each token"))


def each_sentence(X: Any) -> Iterator[Sequence[Item]]:
    for number, sentence in enumerate(_iterate(X, "X must be a list of sentences"), 1):
        try:
            yield items_of(sentence)
        except InputError as error:
            raise in_sentence(number, error) from None


def read_labelled(X: Any, y: Any, suffix: str = "") -> Attributed:
    """`suffix` completes the arguments' names, for messages."""
    pairs = _pairs(X, y, f"X{suffix}", f"y{suffix}")
    try:
        return Attributed.from_items((items_of(sentence), labels) for sentence, labels in pairs)
    except InputError as error:
        raise InputError(f"X{suffix} and y{suffix}, {error}") from None


def accuracy(predicted: Iterable[Sequence[str]], y: Any) -> float:
    pairs, done, right, tokens = _pairs(predicted, y, "X", "y"), 0, 0, 0
    try:
        for found, labels in pairs:
            if len(found) != len(labels):
                raise InputError(f"it has {len(found)} items and {len(labels)} tags")
            if not all(isinstance(label, str) for label in labels):
                raise InputError("its tags must be strings")
            right += sum(map(eq, found, labels))
            tokens += len(labels)
            done += 1
    except InputError as error:
        raise InputError(f"X and y, {in_sentence(done + 1, error)}") from None
    if not tokens:
        raise InputError("X has no tokens to score")
    return float(right / tokens)


def _pairs(X: Any, y: Any, x_name: str, y_name: str) -> Iterator[tuple[Any, Sequence[str]]]:
    def checked(sentence: Any, labels: Any) -> tuple[Any, Sequence[str]]:
        if sentence is _ENDED or labels is _ENDED:
            raise InputError(f"{x_name if sentence is _ENDED else y_name} ends before it")
        if isinstance(labels, list | str):  # "BME" is three labels, as in python-crfsuite.
            return sentence, labels
        return sentence, list(_iterate(labels, "its tags must be a list of strings"))

    sentences = _iterate(X, f"{x_name} must be a list of sentences")
    labels = _iterate(y, f"{y_name} must be a list with a list of tags for each sentence")
    return (checked(*pair) for pair in zip_longest(sentences, labels, fillvalue=_ENDED))


def _iterate(container: Any, demand: str) -> Iterator[Any]:
    """A string, a mapping or a set can be iterated, but not for tokens or sentences in order."""
    try:
        if not isinstance(container, str | bytes | Mapping | set | frozenset):
            return iter(container)
    except TypeError:
        pass
    raise InputError(f"{demand}, not {type(container).__name__}")
