"""A benchmark is a list of sections, and a section a generator of table rows."""

import argparse
import platform
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from time import perf_counter
from typing import Any

import psutil

from memm_mpi.threads import usable_cores

Row = dict[str, Any]
Rows = Iterator[Row | str]  # A string is a paragraph, which ends the table before it.
Options = argparse.Namespace


def main(
    sections: Sequence[Callable[[Options], Rows]],
    warm_up: Callable[[], object] = lambda: None,
    on_request: Sequence[Callable[[Options], Rows]] = (),
    **flags: dict[str, Any],
) -> None:
    """Run the sections that the command line names, or else all but those `on_request`. One that
    fails does not stop the rest."""
    by_name = {each.__name__.replace("_", "-"): each for each in (*sections, *on_request)}
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(by_name))
    parser.add_argument("--repeats", type=int, default=3, metavar="N", help="runs to a median")
    for name, declaration in flags.items():
        parser.add_argument("--" + name.replace("_", "-"), **declaration)
    options = parser.parse_intermixed_args()
    if unknown := set(options.sections) - set(by_name):
        parser.error(f"no section {min(unknown)}: choose from {', '.join(by_name)}")

    print(f"{_hardware()} Medians are of {options.repeats} interleaved runs.", flush=True)
    warm_up()
    failed = []
    for name in options.sections or list(by_name)[: len(sections)]:
        start, section = perf_counter(), by_name[name]
        print(f"\n## {name}\n\n{' '.join(section.__doc__.split())}", flush=True)
        try:
            _print(section(options))
        except Exception:
            traceback.print_exc()
            failed.append(name)
        print(f"[{name} took {perf_counter() - start:.0f} s]", file=sys.stderr)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


def _print(rows: Iterable[Row | str]) -> None:
    headings = None
    for row in rows:
        if isinstance(row, str):
            print(f"\n{row}", flush=True)
            headings = None
            continue
        if headings != list(row):
            headings = list(row)
            print(f"\n| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
        print(f"| {' | '.join(map(_cell, row.values()))} |", flush=True)


def _cell(value: Any) -> str:
    """A bare float is a score."""
    if isinstance(value, float):
        return f"{value:.4f}"
    return f"{value:,}" if isinstance(value, int) else value or "–"


def _hardware() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return (
        f"{named[1] if named else platform.machine()}, {len(usable_cores())} cores,"
        f" {psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()},"
        f" Python {platform.python_version()}."
    )


def duration(seconds: float) -> str:
    return f"{seconds * 1e3:.1f} ms" if seconds < 1 else f"{seconds:,.2f} s"


def size(count: float) -> str:
    return f"{count / 1e6:,.1f} MB"


def bandwidth(bytes_per_second: float) -> str:
    return f"{bytes_per_second / 1e9:.3g} GB/s"


def times(ratio: float) -> str:
    return f"{ratio:.2f}×"
