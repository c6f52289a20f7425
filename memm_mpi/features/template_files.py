"""Template files, in our own syntax or CRF++'s. docs/templates.md describes both."""

import math
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from memm_mpi import limits
from memm_mpi.corpus import Source, read_lines
from memm_mpi.errors import InputError
from memm_mpi.features.templates import Atom, Template, TemplateSet

PRESETS = ("classic", "default")
TRANSITIONS = ("counted", "legal", "none")
BIAS = "bias"

_SMALLEST, _LARGEST = 1e-6, 1e6
_NUMBERS = ("l2", "margin", "tol", "temperature")
_SETTING = re.compile(r"([a-z]\w*)\s*=\s*(\S+)")
_TERM = re.compile(r"([\w.]+)\[\s*([-+]?\d{1,9}(?:\s*,\s*[-+]?\d{1,9})*)\s*\]\s*")
_CRFPP_MACRO = re.compile(r"%x\[\s*([-+]?\d{1,9})\s*,\s*(\d{1,9})\s*\]")

# Gives the proper name of a column, or raises ValueError saying which columns there are.
ColumnNamer = Callable[[str], str]


def read_templates(source: Source, column_name: ColumnNamer) -> TemplateSet:
    """Read a preset, given by name, or a file."""
    if source in PRESETS:
        source = Path(__file__).parents[1] / "data" / "templates" / f"{source}.txt"
    elif source != "-" and not Path(source).exists():
        raise InputError(f"--templates {source} is neither a file nor one of {', '.join(PRESETS)}")
    return parse_templates(read_lines(source), str(source), column_name)


def parse_templates(
    lines: Iterable[tuple[int, str]], source: str, column_name: ColumnNamer
) -> TemplateSet:
    settings: dict[str, Any] = {}
    penalties: dict[tuple[Atom, ...], float] = {}
    crfpp_names: set[str] = set()
    for number, line in lines:
        line = re.split(r"(?:^|\s)#", line, maxsplit=1)[0].strip()
        try:
            if not line:
                continue
            if setting := _SETTING.fullmatch(line):
                settings[setting[1]] = _setting(*setting.groups())
                continue
            if line == "B":
                settings["transitions"] = "counted"
                continue
            if line.startswith(("U", "B")):
                settings.setdefault("transitions", "none")
                atoms, penalty = _crfpp_atoms(line, crfpp_names), 1.0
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
    return TemplateSet(tuple(Template(*item) for item in penalties.items()), **settings)


def format_templates(templates: TemplateSet) -> list[str]:
    """Lines that `parse_templates` reads back as the same set."""
    names = (*_NUMBERS, "transitions")
    return [f"{name} = {getattr(templates, name)}" for name in names] + [
        each.name if each.penalty == 1 else f"{each.name} penalty={each.penalty}"
        for each in templates.templates
    ]


def _setting(name: str, value: str) -> float | str:
    if name in _NUMBERS:
        return _number(name, value, zero_allowed=True)
    if name != "transitions":
        raise ValueError(f"unknown setting {name!r}: use {', '.join(_NUMBERS)} or transitions")
    if value not in TRANSITIONS:
        raise ValueError(f"transitions must be one of {', '.join(TRANSITIONS)}")
    return value


def _number(name: str, text: str, *, zero_allowed: bool) -> float:
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not (_SMALLEST <= value <= _LARGEST or (value == 0 and zero_allowed)):
        raise ValueError(f"{name} must be a number from 1e-6 to 1e6, not {text!r}")
    return value


def _own_atoms(line: str) -> tuple[list[Atom], float]:
    terms, *penalty = re.split(r"\s*\bpenalty\s*=\s*", line, maxsplit=1)
    if not terms or _TERM.sub("", terms):
        raise ValueError(f"expected a template such as char[-1,0] or U01:%x[0,0], not {line!r}")
    atoms = [
        Atom(column, int(offset))
        for column, offsets in _TERM.findall(terms)
        for offset in offsets.split(",")
    ]
    return atoms, _number("penalty", penalty[0], zero_allowed=False) if penalty else 1.0


def _crfpp_atoms(line: str, names: set[str]) -> list[Atom]:
    if line.startswith("B"):
        raise ValueError("only a bare B is supported: tag pairs cannot be joined with features")
    name = _CRFPP_MACRO.sub("\0", line)
    if re.search(r"[%\[\]]|\sU", name):
        raise ValueError(f"only %x[row,column] macros are supported, not {line!r}")
    if name in names:
        raise ValueError("an earlier template has this name, so CRF++ would pool the two")
    names.add(name)
    macros = _CRFPP_MACRO.findall(line)
    return [Atom(f"c{int(column)}", int(row)) for row, column in macros] or [Atom(BIAS, 0)]


def _checked(atoms: list[Atom], column_name: ColumnNamer) -> tuple[Atom, ...]:
    if len(atoms) > limits.TEMPLATE_WIDTH:
        raise ValueError(f"a template may read at most {limits.TEMPLATE_WIDTH} symbols")
    if any(abs(atom.offset) > limits.TEMPLATE_OFFSET for atom in atoms):
        raise ValueError(f"an offset may be at most {limits.TEMPLATE_OFFSET} either way")
    return tuple(sorted({Atom(column_name(column), offset) for column, offset in atoms}))
