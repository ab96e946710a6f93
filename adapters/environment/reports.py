"""What a check says of its tests, in JUnit XML or in its output. Untrusted code wrote both."""

import os
import re
import stat
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from junitparser import Skipped, TestCase

from a2d2.domain.text.escapes import without_escapes

MAX_BYTES = 50_000_000
MAX_ENTRIES = 20_000
MAX_ELEMENTS = 500_000
MAX_DEPTH = 50
MAX_ID_CHARACTERS = 1000
NO_LINK = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
CLONE_PATH = re.compile(r"(?<![\w./-])(?:/[^/\n]+){1,30}?/clone/")

# For each runner: a line by which it found nothing to run, and a line by which it ran something.
RUNNERS = {
    "pytest": (
        r"=* ?(no tests ran|(\d+ (deselected|skipped|warnings?)(, )?)+) in [\d.]+s",
        r".*\b[1-9]\d* (passed|failed|xfailed|xpassed)\b",  # also jest, vitest and cargo
    ),
    "unittest": (r"Ran 0 tests in ", r"Ran [1-9]\d* tests? in "),
    "ctest": (r"No tests were found!!!|No test configuration file found!", r"\d+% tests passed"),
    "jest": (r"No tests found\b", r"PASS\b"),
    "vitest": (r"No test files found\b|Tests +no tests", r"✓ "),
    "mocha": (r"0 passing\b|Error: No test files found", r"[1-9]\d* (passing|failing)\b"),
    "node": (r"[#ℹ] tests 0$", r"[#ℹ] (pass|fail) +[1-9]"),
    "go": (
        r"\?\s+\S+\s+\[no test files\]|ok\s.*\[no tests to run\]|no packages to test",
        r"ok\s(?!.*\[no tests)|--- FAIL",
    ),
    "cargo": (r"running 0 tests$", r"running [1-9]\d* tests?$"),
    "maven": (r"\[\w+\] (No tests to run|Tests are skipped|Tests run: 0,)", r"(\[\w+\] )?Tests run: [1-9]"),
    "rspec": (r"0 examples, 0 failures", r"[1-9]\d* (examples?|runs|tests), "),
    "phpunit": (r"No tests executed!", r"OK \([1-9]|Tests: [1-9]"),
}
FOUND_NONE, RAN_SOME = (re.compile("|".join(lines)) for lines in zip(*RUNNERS.values(), strict=True))
MAX_LINE_CHARACTERS = 300


@dataclass(frozen=True)
class JUnitReport:
    ran: int
    """Skipped tests did not run."""
    passed: int
    failures: frozenset[str]
    """Test IDs. The second failure of one ID is `ID #2`, and so on."""
    details: dict[str, str] = field(default_factory=dict, compare=False)
    """What each failed test said, by its ID."""


def ran_no_test(output: str) -> bool:
    """Whether a runner says that it found nothing to run, and none says that it ran something."""
    lines = [line.strip()[:MAX_LINE_CHARACTERS] for line in without_escapes(output).splitlines()]
    return any(map(FOUND_NONE.match, lines)) and not any(map(RAN_SOME.match, lines))


def read_reports(folders: Sequence[Path]) -> JUnitReport | None:
    """Sums up the JUnit XML in and below the folders, whose paths must hold no link.

    None if there is none, or if any of it cannot be read: the rest might seem to explain a failed run.
    """
    reader = _Reader()
    try:
        for folder in dict.fromkeys(folders):
            if os.path.lexists(folder):
                reader.read_folder(folder)
    except (OSError, ValueError, LookupError, expat.ExpatError):
        return None
    return reader.report()


class _Reader:
    def __init__(self) -> None:
        self._left = {"bytes": MAX_BYTES, "entries": MAX_ENTRIES, "elements": MAX_ELEMENTS}
        self._found = False
        self._passed = self._failed = 0
        self._failures: Counter[str] = Counter()
        self._details: dict[str, str] = {}

    def report(self) -> JUnitReport | None:
        numbered = (f"{id} #{n + 1}" if n else id for id, count in self._failures.items() for n in range(count))
        ran = self._passed + self._failed
        return JUnitReport(ran, self._passed, frozenset(numbered), self._details) if self._found else None

    def read_folder(self, folder: Path) -> None:
        with _opened(folder.absolute().parts) as descriptor:
            for data in self._xml_files(descriptor, depth=0):
                root, comments = self._parse(data)
                if root.tag in ("testsuites", "testsuite"):
                    self._add(root, comments, folder)

    def _spend(self, what: str, amount: int, depth: int = 0) -> None:
        self._left[what] -= amount
        if self._left[what] < 0 or depth > MAX_DEPTH:
            raise ValueError(f"too many {what}")

    def _xml_files(self, folder: int, depth: int) -> Iterator[bytes]:
        with os.scandir(folder) as entries:
            for entry in entries:
                self._spend("entries", 1, depth)
                if entry.is_dir(follow_symlinks=False):
                    with _opened([entry.name], folder) as inner:
                        yield from self._xml_files(inner, depth + 1)
                elif entry.name.lower().endswith(".xml"):
                    yield self._read_file(entry, folder)

    def _read_file(self, entry: os.DirEntry[str], folder: int) -> bytes:
        if not entry.is_file(follow_symlinks=False):
            raise ValueError("not a plain file")
        with os.fdopen(os.open(entry.name, NO_LINK, dir_fd=folder), "rb") as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode):  # it was swapped meanwhile
                raise ValueError("not a plain file")
            self._spend("bytes", status.st_size)
            return file.read(status.st_size)

    def _parse(self, data: bytes) -> tuple[Element, list[str]]:
        """The elements and the comments. Expat is called directly, to refuse entities."""

        def start(tag: str, attributes: dict[str, str]) -> None:
            self._spend("elements", 1)
            tree.start(tag, attributes)

        def refuse(*_: object) -> None:
            raise ValueError("a report has no DTD")

        tree, parser = TreeBuilder(), expat.ParserCreate()
        comments: list[str] = []
        parser.StartElementHandler, parser.EndElementHandler = start, tree.end
        parser.CommentHandler, parser.StartDoctypeDeclHandler = comments.append, refuse
        parser.CharacterDataHandler, parser.buffer_text = tree.data, True
        parser.Parse(data, True)
        return tree.close(), comments

    def _add(self, root: Element, comments: list[str], folder: Path) -> None:
        self._found = True
        failed_before = self._failed
        for suites, element in _cases(root, ()):
            if failures := _count_failures(element):
                self._failed += 1
                self._failures[id := _test_id(suites, element, folder)] += failures
                self._details.setdefault(id, _details(element))
            elif not _was_skipped(element):
                self._passed += 1
        # Node gives a failed test that has subtests no element, and counts it only in its closing comments.
        counted = sum(
            int(found[1]) for each in comments if (found := re.fullmatch(r" (?:fail|cancelled) (\d+) ", each))
        )
        unnamed = max(counted - (self._failed - failed_before), 0)
        self._spend("elements", unnamed)
        self._failed += unnamed
        self._failures["a test with subtests"] += unnamed


@contextmanager
def _opened(parts: Sequence[str], within: int | None = None) -> Iterator[int]:
    """Opens a folder part by part, since O_NOFOLLOW guards only the last part of a path."""
    descriptor = os.open(parts[0], NO_LINK | os.O_DIRECTORY, dir_fd=within)
    try:
        for part in parts[1:]:
            descriptor, outer = os.open(part, NO_LINK | os.O_DIRECTORY, dir_fd=descriptor), descriptor
            os.close(outer)
        yield descriptor
    finally:
        os.close(descriptor)


def _cases(suite: Element, names: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Element]]:
    """Each test with the names of its suites. junitparser's own walk misses Node's tests that are in no suite."""
    if len(names) > MAX_DEPTH:
        raise ValueError("suites are nested too deeply")
    names = (*names, suite.get("name", "") if suite.tag == "testsuite" else "")
    for child in suite:
        if child.tag == "testcase":
            yield names, child
        elif child.tag in ("testsuite", "testsuites"):
            yield from _cases(child, names)


def _as_case(element: Element) -> TestCase:
    case: TestCase = TestCase.fromelem(element)  # type: ignore[no-untyped-call]
    return case


def _count_failures(element: Element) -> int:
    """pytest puts each failed subtest into its test's element."""
    results = _as_case(element).result
    skips = [result for result in results if isinstance(result, Skipped)]
    if any(skip.type == "todo" for skip in skips):  # Node lets these fail
        return 0
    if element.get("status") == "notrun":  # CTest fails a test that it could not start, but writes it as skipped
        return sum(not (skip.message or "SKIP_").startswith(("SKIP_", "Disabled")) for skip in skips)
    return len(results) - len(skips)


def _details(element: Element) -> str:
    """Each failure's text, or its message if it has none, then what the test printed."""
    failures = (child for child in element if child.tag in ("failure", "error"))
    said = [(child.text or "").strip() or child.get("message", "") for child in failures]
    printed = [(element.findtext(tag) or "").strip() for tag in ("system-out", "system-err")]
    return without_escapes("\n".join(filter(None, [*said, *printed])))


def _was_skipped(element: Element) -> bool:
    return _as_case(element).is_skipped or element.get("status") in ("notrun", "disabled")


def _test_id(suites: tuple[str, ...], element: Element, folder: Path) -> str:
    parts = (*suites, element.get("classname", ""), element.get("name", ""))
    id = " > ".join(dict.fromkeys(part[:MAX_ID_CHARACTERS] for part in parts if part))
    # Node names a file that fails to load by its absolute path, and a test's parameter may be one too.
    return CLONE_PATH.sub("", id[:MAX_ID_CHARACTERS]).replace(f"{folder.parent}/", "")
