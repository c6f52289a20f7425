"""Items, as python-crfsuite takes them: each token's attributes, in a dict or a list.

| The item has                   | Which is the attribute | With the amount                |
| "word": "lake"                 | word:lake              | 1                              |
| "length": 4, or "title": False | length, or title       | 4, or 0                        |
| "next": {"title": True}        | next:title             | that of the inner attribute    |
| "lists": ["x"], or a set       | lists:x                | 1                              |
| "x", if it is itself a list    | x                      | 1                              |
"""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence, Set
from contextlib import suppress
from itertools import chain, compress
from numbers import Real
from typing import Any, Protocol, TypeAlias

import numpy as np

from memm_mpi import limits
from memm_mpi.arrays import F64, Array
from memm_mpi.errors import InputError

Item: TypeAlias = dict[Any, Any] | Collection[str | bytes]

_NESTED = dict, list, set
_FLOATS = frozenset({float, np.float64, np.float32, np.float16})
_FEWEST_IN_VECTOR = 4
_MOST_REMEMBERED = 1 << 17  # Real values may never repeat.
_LARGEST = float(limits.AMOUNT)
_LONGEST_QUOTE = 40


class Remembered(dict[Any, bytes]):
    """Packed entries, each worked out once. One that has been met costs no Python."""

    def __init__(self, work_out: Callable[[Any], bytes]) -> None:
        self._work_out = work_out

    def __missing__(self, key: Any) -> bytes:
        if len(self) >= _MOST_REMEMBERED:
            self.clear()
        entry = self[key] = self._work_out(key)
        return entry


class Packer(Protocol):
    """Makes entries of attributes, in whatever form the reader's caller needs."""

    entry_type: np.dtype[Any]

    def pack(self, name: str, amount: float) -> bytes: ...
    def pack_many(self, names: list[str], amounts: F64) -> Array: ...


class ItemReader:
    """Turns items into entries. Threads may share it, if they may share the packer."""

    def __init__(self, packer: Packer) -> None:
        def of_pair(pair: tuple[Any, Any]) -> bytes:
            key, value = pair
            if type(key) is str:  # The two usual cases, without the calls that the rest need.
                if type(value) is str:
                    return pack(f"{key}:{value}", 1.0)
                if type(value) is float and abs(value) <= _LARGEST:
                    return pack(key, value)
            return pack(*_attribute(key, value))

        self._packer, pack = packer, packer.pack
        self._of_pair = Remembered(of_pair).__getitem__
        self._of_name = Remembered(lambda name: pack(_text(name), 1.0)).__getitem__

    def read(self, items: Sequence[Any]) -> tuple[bytes, list[int]]:
        """One sentence's entries, and how many each token has."""
        # Most items are flat dicts. The rest, and every fault, are left to the slower way.
        with suppress(TypeError, InputError):
            read = self._read_vectors if items and _has_vector(items[0]) else self._read_flat
            return read(items), list(map(len, items))
        by_token = [self._read_token(item, token) for token, item in enumerate(items, 1)]
        entry_size = self._packer.entry_type.itemsize
        return b"".join(by_token), [len(entries) // entry_size for entries in by_token]

    def _read_flat(self, items: Sequence[Any]) -> bytes:
        return b"".join(map(self._of_pair, chain.from_iterable(map(dict.items, items))))

    def _read_vectors(self, items: Sequence[Any]) -> bytes:
        """Their floats seldom repeat, so they are packed all together, and not remembered."""
        keys = list(chain.from_iterable(map(dict.keys, items)))
        values = list(chain.from_iterable(map(dict.values, items)))
        is_float = bytes(map(_FLOATS.__contains__, map(type, values)))
        names = list(compress(keys, is_float))
        amounts = np.fromiter(compress(values, is_float), np.float64, len(names))
        if {*map(type, names)} != {str} or not np.abs(amounts).max() <= _LARGEST:
            return self._read_flat(items)
        mask, entry_type = np.frombuffer(is_float, bool), self._packer.entry_type
        others = [(keys[at], values[at]) for at in np.flatnonzero(~mask).tolist()]
        entries = np.empty(len(keys), entry_type)
        entries[~mask] = np.frombuffer(b"".join(map(self._of_pair, others)), entry_type)
        entries[mask] = self._packer.pack_many(names, amounts)
        return entries.tobytes()

    def _read_token(self, item: Item, token: int) -> bytes:
        try:
            if isinstance(item, dict):
                return self._read_dict(item, "")
            # python-crfsuite would take a string for its letters, and a mapping for its keys.
            if isinstance(item, str | bytes | Mapping) or not isinstance(item, Collection):
                raise InputError(f"expected a dict or a list of strings, not {_quoted(item)}")
            return self._read_names(item)
        except InputError as error:
            raise InputError(f"token {token}: {error}") from None
        except RecursionError:
            raise InputError(f"token {token}: its dicts are nested too deeply") from None

    def _read_dict(self, item: dict[Any, Any], prefix: str) -> bytes:
        entries = []
        for key, value in item.items():
            name = prefix + _text(key) if prefix else key
            if isinstance(value, dict):
                entries.append(self._read_dict(value, f"{_text(name)}:"))
            elif isinstance(value, _NESTED):
                members = [_member(name, each) for each in value]
                if isinstance(value, set):  # Its order differs between processes.
                    members.sort()
                entries.extend(self._of_pair((name, each)) for each in members)
            else:
                entries.append(self._read_pair(name, value))
        return b"".join(entries)

    def _read_pair(self, key: Any, value: Any) -> bytes:
        try:
            return self._of_pair((key, value))
        except TypeError:  # It has no hash, as an array has none.
            return self._of_pair(_attribute(key, value))

    def _read_names(self, names: Iterable[Any]) -> bytes:
        if isinstance(names, Set):
            names = sorted(map(_text, names))
        try:
            return b"".join(map(self._of_name, names))
        except TypeError:
            return b"".join(map(self._of_name, map(_text, names)))


def _has_vector(item: Any) -> bool:
    values = dict.values(item)
    floats = compress(values, map(_FLOATS.__contains__, map(type, values)))
    return len(set(floats)) >= _FEWEST_IN_VECTOR


def check_amount(name: str, amount: float) -> float:
    if not math.isfinite(amount):
        raise InputError(f"the value of {_quoted(name)} is {amount}, which is not finite")
    if abs(amount) > limits.AMOUNT:
        raise InputError(
            f"the value of {_quoted(name)} is {amount:g}, and the limit is ±{limits.AMOUNT:g}"
        )
    return amount


def _attribute(key: Any, value: Any) -> tuple[str, float]:
    name = _text(key)
    if isinstance(value, str | bytes):
        return f"{name}:{_text(value)}", 1.0
    try:
        amount = math.ldexp(value, 0)  # Unlike float(), this parses no buffer as text.
    except OverflowError:
        amount = math.inf
    except (TypeError, ValueError):
        raise InputError(
            f"the value of {_quoted(name)} must be a string, number, bool, dict, list or set,"
            f" not {_quoted(value)}{_advice(value)}"
        ) from None
    return name, check_amount(name, amount)


def _member(key: Any, member: Any) -> str:
    """Of the list or set under `key`."""
    if not isinstance(member, str | bytes):
        raise InputError(
            f"{_quoted(key)} may list only strings, not {_quoted(member)}{_advice([member])}"
        )
    return _text(member)


def _advice(value: Any) -> str:
    """For a vector, such as a word's embedding."""
    is_vector = np.iterable(value) and isinstance(next(iter(value), None), Real)
    return ". Give a vector as a dict, with a name for each number" if is_vector else ""


def _text(name: Any) -> str:
    if isinstance(name, str):
        return str.__str__(name)  # A subclass, such as an enum, may print as something else.
    if isinstance(name, bytes):
        return name.decode("utf-8", "surrogateescape")
    raise InputError(f"an attribute's name must be a string, not {_quoted(name)}")


def _quoted(value: Any) -> str:
    text = repr(value)
    return text[:_LONGEST_QUOTE] + "…" * (len(text) > _LONGEST_QUOTE)
