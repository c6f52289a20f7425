"""Inline helpers made from a list of others, since a kernel cannot loop over functions.

They are written out as source, as `dataclasses` does it, and so cost nothing at run time.
"""

from collections.abc import Callable, Sequence
from typing import Any

from memm_mpi.kernels.kernel import inline

Helper = Callable[..., Any]


def one_of(helpers: Sequence[Helper]) -> Helper:
    """`f(index, *arguments)` is `helpers[index](*arguments)`, for a `Fixed` index.

    Only that helper is compiled.
    """
    arguments = ", ".join(_parameters(helpers[0]))
    calls = [f"return helper{n}({arguments})" for n in range(len(helpers))]
    branches = [f"if index == {n}: {call}" for n, call in enumerate(calls[:-1])]
    choice = _define(f"index, {arguments}", [*branches, calls[-1]], helpers)
    choice.__dict__["cases"] = [_define(f"index, {arguments}", [call], helpers) for call in calls]
    return choice


def chosen_case(helper: Helper, argument_types: Sequence[Any]) -> Helper:
    """What to compile for a call of `helper` with arguments of these numba types."""
    cases = helper.__dict__.get("cases")
    index = getattr(argument_types[0], "literal_value", None) if cases else None
    return cases[index] if cases and index is not None else helper


def each_of(helpers: Sequence[Helper]) -> Helper:
    """`f(states, *arguments)` calls `helpers[n](states[n], *arguments)` for each n in turn."""
    arguments = ", ".join(_parameters(helpers[0])[1:])
    calls = [f"helper{n}(states[{n}], {arguments})" for n in range(len(helpers))]
    return _define(f"states, {arguments}", calls, helpers)


def _parameters(helper: Helper) -> tuple[str, ...]:
    return helper.__code__.co_varnames[: helper.__code__.co_argcount]


def _define(parameters: str, body: list[str], helpers: Sequence[Helper]) -> Helper:
    scope: dict[str, Any] = {f"helper{n}": helper for n, helper in enumerate(helpers)}
    scope["__name__"] = __name__
    exec("\n    ".join([f"def composed({parameters}):", *body]), scope)
    return inline(scope["composed"])
