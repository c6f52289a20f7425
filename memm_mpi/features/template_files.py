"""Template files, in our own syntax or CRF++'s. docs/templates.md describes both."""

import math
import re
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from memm_mpi import limits
from memm_mpi.bundled import bundled_file
from memm_mpi.corpus import Source, read_lines
from memm_mpi.errors import InputError
from memm_mpi.features.templates import Atom, Template, TemplateSet

PRESETS = ("classic", "default", "pos")
TRANSITIONS = ("counted", "legal", "none")
BIAS = "bias"

_SMALLEST, _LARGEST = 1e-6, 1e6
_LONGEST_QUOTE = 60
_NUMBERS = ("l2", "margin", "tol", "temperature")
_SETTING = re.compile(r"([a-z]\w*)\s*=\s*(\S+)")
_TERM = re.compile(r"([\w.]{1,40})\[\s*([-+]?\d{1,9}(?:\s*,\s*[-+]?\d{1,9})*+)\s*\]\s*")
_TERMS = re.compile(f"(?:{_TERM.pattern})++")
_CRFPP_TRANSITIONS = re.compile(r"B[\w:]*")  # Without a macro, its name makes no difference.
_CRFPP_MACRO = re.compile(r"%x\[\s*([-+]?\d{1,9})\s*,\s*(\d{1,9})\s*\]")

# Gives the proper name of a column, or raises ValueError saying which columns there are.
ColumnNamer = Callable[[str], str]


def read_templates(source: Source, column_name: ColumnNamer) -> TemplateSet:
    """Read a preset, given by name, or a file."""
    if source in PRESETS:
        source = bundled_file(f"templates/{source}.txt")
    elif source != "-" and not Path(source).exists():
        raise InputError(f"--templates {source} is neither a file nor one of {', '.join(PRESETS)}")
    return parse_templates(read_lines(source), str(source), column_name)


def parse_templates(
    lines: Iterable[tuple[int, str]], source: str, column_name: ColumnNamer
) -> TemplateSet:
    settings: dict[str, Any] = {}
    penalties: dict[tuple[Atom, ...], float] = {}
    crfpp_lines: list[tuple[int, str]] = []
    for number, line in lines:
        line = re.split(r"(?:^|\s)#", line, maxsplit=1)[0].strip()
        try:
            if not line:
                continue
            if setting := _SETTING.fullmatch(line):
                settings[setting[1]] = _setting(*setting.groups())
                continue
            if _CRFPP_TRANSITIONS.fullmatch(line):
                settings["transitions"] = "counted"
                continue
            if line.startswith(("U", "B")):
                settings.setdefault("transitions", "none")
                atoms, penalty = _crfpp_atoms(line), 1.0
                crfpp_lines.append((number, line))
            else:
                atoms, penalty = _own_atoms(line)
            key = _checked(atoms, column_name)
            if key in penalties:  # Two copies train exactly as one does with a lighter penalty.
                penalty = max(1 / (1 / penalties[key] + 1 / penalty), _SMALLEST)
            penalties[key] = penalty
            if len(penalties) > limits.TEMPLATES:
                raise ValueError(f"more than {limits.TEMPLATES} templates")
        except ValueError as error:
            raise InputError.at(source, number, str(error)) from None
    if not penalties:
        raise InputError(f"{source}: there are no templates in it")
    _warn_of_repeated_names(crfpp_lines, source)
    return TemplateSet(tuple(Template(*item) for item in penalties.items()), **settings)


def format_templates(templates: TemplateSet) -> list[str]:
    """Lines that `parse_templates` reads back as the same set."""
    names = (*_NUMBERS, "transitions")
    return [f"{name} = {getattr(templates, name)}" for name in names] + [
        each.name if each.penalty == 1 else f"{each.name} penalty={each.penalty}"
        for each in templates.templates
    ]


def without_tol(lines: list[str]) -> list[str]:
    """Those of `format_templates` that define the objective. `tol` only says when to stop."""
    return [line for line in lines if not line.startswith("tol =")]


def _setting(name: str, value: str) -> float | str:
    if name in _NUMBERS:
        return _number(name, value, zero_allowed=True)
    if name != "transitions":
        raise ValueError(
            f"unknown setting {_quoted(name)}: use {', '.join(_NUMBERS)} or transitions"
        )
    if value not in TRANSITIONS:
        raise ValueError(f"transitions must be one of {', '.join(TRANSITIONS)}")
    return value


def _number(name: str, text: str, *, zero_allowed: bool) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not (_SMALLEST <= value <= _LARGEST or (value == 0 and zero_allowed)):
        raise ValueError(f"{name} must be a number from 1e-6 to 1e6, not {_quoted(text)}")
    return value


def _own_atoms(line: str) -> tuple[list[Atom], float]:
    terms, *penalty = re.split(r"\bpenalty\s*=\s*", line, maxsplit=1)
    if not _TERMS.fullmatch(terms):
        raise ValueError(
            f"expected a template such as char[-1,0] or U01:%x[0,0], not {_quoted(line)}"
        )
    atoms = [
        Atom(column, int(offset))
        for column, offsets in _TERM.findall(terms)
        for offset in offsets.split(",")
    ]
    return atoms, _number("penalty", penalty[0], zero_allowed=False) if penalty else 1.0


def _crfpp_atoms(line: str) -> list[Atom]:
    if line.startswith("B"):
        raise ValueError("only a bare B is supported: tag pairs cannot be joined with features")
    if re.search(r"[%\[\]]|\sU", _crfpp_name(line)):
        raise ValueError(f"only %x[row,column] macros are supported, not {_quoted(line)}")
    macros = _CRFPP_MACRO.findall(line)
    return [Atom(f"c{int(column)}", int(row)) for row, column in macros] or [Atom(BIAS, 0)]


def _crfpp_name(line: str) -> str:
    return _CRFPP_MACRO.sub("\0", line)


def _warn_of_repeated_names(lines: list[tuple[int, str]], source: str) -> None:
    """One warning for a file, at its first repeat."""
    first_lines: dict[str, int] = {}
    for number, line in lines:
        first = first_lines.setdefault(_crfpp_name(line), number)
        if first != number:
            warnings.warn(
                f"{source}, line {number}: this template has the same name as line {first}."
                " CRF++ would pool their features; here names make no difference",
                stacklevel=3,
            )
            return


def _quoted(text: str) -> str:
    return repr(text[:_LONGEST_QUOTE]) + "..." * (len(text) > _LONGEST_QUOTE)


def _checked(atoms: list[Atom], column_name: ColumnNamer) -> tuple[Atom, ...]:
    if len(atoms) > limits.TEMPLATE_WIDTH:
        raise ValueError(f"a template may read at most {limits.TEMPLATE_WIDTH} symbols")
    if any(abs(atom.offset) > limits.TEMPLATE_OFFSET for atom in atoms):
        raise ValueError(f"an offset may be at most {limits.TEMPLATE_OFFSET} either way")
    return tuple(sorted({Atom(column_name(column), offset) for column, offset in atoms}))
