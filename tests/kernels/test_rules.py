"""What a kernel may be made of, and that the cache sees every change to it."""

import sys

import numba
import pytest

from memm_mpi.cache_folder import cache_folder
from memm_mpi.kernels import cache, kernel
from memm_mpi.kernels.definition import fingerprint

PREAMBLE = """
import math, os
from typing import NamedTuple
import numpy as np
from memm_mpi.kernels import inline
"""


def defined(source):
    """The function `f`, which has no source file."""
    scope = {"__name__": __name__}
    exec(PREAMBLE + source, scope)
    return scope["f"]


def returning(expression):
    return f"\ndef f(x: int) -> int: return {expression}"


@pytest.mark.parametrize(
    "source, reason",
    [
        ("f = (lambda n: inline(lambda x: x + n))(1); g = f" + returning("g(x)"), "closure over n"),
        (returning("(lambda: 1)()"), "defines a function"),
        (returning("os.R_OK"), "module os"),
        ("A = np.ones(3)" + returning("A[0]"), "global ndarray A"),
        ("A = 1, np.ones(3)" + returning("A[0]"), "global tuple A"),
        ("g = inline(lambda x, a=np.ones(1): x)" + returning("g(x)"), "default"),
        ("def g(x): return x" + returning("g(x)"), "not marked @inline"),
        ("@inline\ndef g(x): raise ValueError" + returning("g(x)"), "g cannot .* raises"),
        ("def f(x: int) -> None: assert x", "asserts"),
    ],
)
def test_what_the_cache_cannot_see_is_refused(source, reason):
    with pytest.raises(TypeError, match=reason):
        kernel(defined(source))(1)


@pytest.mark.parametrize(
    "source, one, other",
    [
        ("N = {}" + returning("N"), 1, 2),
        ("N = {}\ng = inline(lambda: N)" + returning("g()"), 1, 2),
        ("g = inline(lambda n={}: n)" + returning("g()"), 1, 2),
        ("P = NamedTuple('P', [('a', int)])({})" + returning("P.a"), 1, 2),
        ("g = {}" + returning("g(x)"), "np.int8", "np.int64"),
        ("m = {}" + returning("m.floor(x)"), "np", "math"),
        (
            "a, b = inline(lambda: 1), inline(lambda: 2); c = {}" + returning("a() + b() + c()"),
            *"ab",
        ),
    ],
)
def test_the_key_changes_with_the_meaning(source, one, other):
    first, again, second = (repr(fingerprint(defined(source.format(n)))) for n in (one, one, other))
    assert first == again != second


def test_an_edited_constant_never_meets_stale_code(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    source = "N = {}\ng = inline(lambda x: x * N)" + returning("g(x)")
    assert [kernel(defined(source.format(n)))(7) for n in (2, 3)] == [14, 21]


def test_the_key_holds_numbas_version_and_the_target():
    assert numba.__version__ in repr(cache._toolchain())
    assert cache.binding.get_process_triple() in cache._toolchain()


@pytest.mark.skipif(sys.platform != "linux", reason="the default folder is Linux's")
def test_the_first_variable_that_is_set_names_the_folder(tmp_path, monkeypatch):
    for name in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    assert cache_folder() == tmp_path / ".cache" / "memm-mpi"
    for name in ("XDG_CACHE_HOME", "NUMBA_CACHE_DIR"):
        monkeypatch.setenv(name, f"~/{name}")
        assert cache_folder() == tmp_path / name / "memm-mpi"
