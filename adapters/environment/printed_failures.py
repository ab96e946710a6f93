"""Finds the failing tests in the output of runners that write no JUnit XML."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from a2d2.domain.text.escapes import without_escapes

MAX_LINE_CHARACTERS = 1000


class _Runner(NamedTuple):
    start: str
    """The line that opens a failure. Its last group that matches is the test's name."""
    end: str
    """A line that is past the failure, if the next one's start does not come first."""


RUNNERS = {
    "unittest": _Runner(r"(?:FAIL|ERROR): (\w\S* \([\w.]+\).*)", r"={70}$|Ran \d+ tests? in "),
    "go": _Runner(r" *--- FAIL: (\S+) \([\d.]+s\)$", r"(FAIL|PASS|ok)\b|=== |\s*--- (PASS|SKIP)"),
    "cargo": _Runner(r"---- (.+) stdout ----$", r"failures:$|successes:$"),
    "jest": _Runner(
        r"(?: ?FAIL +(\S+).*\n  ● Test suite failed to run|  ● (?!Console$)(.+))",
        r" ?(PASS|FAIL) |Test Suites: |Summary of all failing tests",
    ),
    "vitest": _Runner(r" FAIL  (\S.* > .+|\S+(?= \[ ))", r"⎯{5}"),
    "mocha": _Runner(r"  \d+\) ((?:.+\n {5,}(?=\S)){0,10}?.+):$(?=\n\n? +\w*Error\b)", r"\S"),
}
_COMPILED = [
    (re.compile(f"^{start}", re.MULTILINE), re.compile(f"^(?:{end})", re.M)) for start, end in RUNNERS.values()
]


def printed_failures(output: str) -> dict[str, str]:
    """What was printed of each failure, by the test's name."""
    text = "\n".join(line[:MAX_LINE_CHARACTERS] for line in without_escapes(output).splitlines())
    said: defaultdict[str, list[str]] = defaultdict(list)  # two packages may have a test of one name
    for name, details in (failure for start, end in _COMPILED for failure in _failures(text, start, end)):
        said[name].append(details)
    return {name: "\n".join(dict.fromkeys(details)) for name, details in said.items()}


def _failures(text: str, start: re.Pattern[str], end: re.Pattern[str]) -> Iterator[tuple[str, str]]:
    starts = list(start.finditer(text))
    limits = [*(found.start() for found in starts[1:]), len(text)]
    for found, limit in zip(starts, limits, strict=False):
        past = end.search(text, found.end(), limit)
        lines = text[found.end() : past.start() if past else limit].split("\n")
        details = "\n".join(line for line in lines if line.strip("- "))
        name = " ".join(found[found.lastindex or 0].split())
        yield name.replace("\N{SINGLE RIGHT-POINTING ANGLE QUOTATION MARK}", ">").removeprefix("./"), details
