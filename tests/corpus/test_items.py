"""Items are read as python-crfsuite reads them."""

import enum
from collections import Counter, OrderedDict
from decimal import Decimal
from fractions import Fraction
from types import MappingProxyType

import numpy as np
import pycrfsuite
import pytest

from memm_mpi import InputError
from memm_mpi.corpus import Attributed


class Case(enum.StrEnum):
    UPPER = "upper"


def read(*sentences):
    return Attributed.from_items((items, ["O"] * len(items)) for items in sentences)


def entries_by_token(items):
    found = read(items)
    entries = ((found.names[term], found.amounts[term].item()) for term in found.entries)
    return [[next(entries) for _ in range(size)] for size in found.sizes]


ITEMS = {
    "strings": {"word": "lake", "empty": "", "digits": "12", "": "x", "a:b": "c:d"},
    "unicode": {"字": "湖", "lines": "a\nb\\n\tc "},
    "bytes": {b"word": "湖".encode(), "mixed": b"x", b"size": 2},
    "numbers": {"int": 4, "float": 0.25, "negative": -1.5, "zero": 0},
    "booleans": {"yes": True, "no": False},
    "numpy": {"a": np.float32(0.5), "b": np.int64(3), "c": np.True_, np.str_("d"): np.str_("e")},
    "other numbers": {"a": Decimal("1.5"), "b": Fraction(1, 4), "c": np.array(2.5)},
    "subclasses": OrderedDict({Case.UPPER: Case.UPPER, "counts": Counter("aab")}),
    "nested": {"next": {"word": "x", "title": False, "next": {"length": 2, "in": ["y"]}}},
    "nested under no name": {"": {"": {"a": 1}, "b": ["c"]}},
    "lists in a dict": {"in": ["x", b"y"], "of": {"z"}, "none": [], "nothing": {}},
    "vector": {"w": "x", "a": 0.5, "b": np.float32(-2), "on": True, "c": 1.0, "d": np.float64(8)},
    "vector and list": {"a": 0.5, "b": -2.0, "c": 1.0, "d": 8.0, "in": ["x", "y"]},
    "vector under bytes": {"a": 0.5, b"b": -2.0, "c": 1.0, "d": 8.0},
    "empty dict": {},
    "list": ["a", "b:2", b"c", ""],
    "tuple": ("a", "b"),
    "set": {"a", "b"},
    "array": np.array(["a", "b"]),
    "empty list": [],
}


@pytest.mark.parametrize("item", ITEMS.values(), ids=ITEMS)
def test_each_rule_is_python_crfsuites(item):
    for items in [item], [{"word": "x"}, item, ["y"], item]:
        expected = pycrfsuite.ItemSequence(items).items()
        assert [sorted(entries) for entries in entries_by_token(items)] == [
            sorted(each.items()) for each in expected
        ]


def test_an_attribute_given_twice_counts_twice():
    (entries,) = entries_by_token([{"a": "b", "a:b": 0.5}])
    assert entries == [("a:b", 1.0), ("a:b", 0.5)]


@pytest.mark.parametrize(
    "item",
    [{"a": None}, {"a": ("x", "y")}, {"a": [1.0]}, {"a": [["x"]]}, {"a": 1j}, {1: "x"}, [1], 7],
    ids=repr,
)
def test_what_python_crfsuite_refuses_is_refused_with_its_place(item):
    with pytest.raises((TypeError, SystemError)):  # It lets the first escape as the second.
        pycrfsuite.ItemSequence([item])
    with pytest.raises(InputError, match=r"^sentence 3, token 2: "):
        read([{}], [], [{"a": 1}, item])


@pytest.mark.parametrize("item", ["word", MappingProxyType({"a": 2})], ids=repr)
def test_what_python_crfsuite_misreads_is_refused(item):
    with pytest.raises(InputError, match="token 1: expected a dict or a list"):
        read([item])


@pytest.mark.parametrize("value", [float("nan"), float("inf"), -np.inf, np.float32("nan"), 10**400])
def test_a_value_that_is_not_finite_is_refused_with_its_place(value):
    for item, name in ({"size": value}, "size"), ({"next": {"size": value}}, "next:size"):
        with pytest.raises(InputError, match=rf"^sentence 2, token 3: .*'{name}'.* not finite"):
            read([{"size": 1}], [{}, {"size": 1}, item])


@pytest.mark.parametrize("value", [float("nan"), np.float32("inf"), -1e13])
def test_a_fault_in_a_vector_is_located(value):
    vector = {"a": 0.5, "b": -2.0, "c": 1.0, "d": 8.0}
    with pytest.raises(InputError, match=r"^sentence 2, token 3: the value of 'c' is"):
        read([vector], [vector, vector, vector | {"c": value}])


def test_sets_are_read_in_one_order_so_that_a_checkpoint_knows_its_corpus():
    letters = set("qwertyuiop")
    in_set, in_dict = entries_by_token([letters, {"in": letters}])
    assert [name for name, _ in in_set] == sorted(letters)
    assert [name for name, _ in in_dict] == [f"in:{letter}" for letter in sorted(letters)]
