"""Which files are tests, by the conventions of the common languages."""

import re

_SCRIPT = r"([cm]?[jt]sx?|coffee)"
_NAMES = re.compile(
    "|".join(
        [
            r"(test_.*|.*_tests?|tests)\.py",
            rf"(tests?|test[_-].*|.*[._-](tests?|test-d|spec|e2e|cy))\.{_SCRIPT}",
            r".*_test\.(go|exs|dart)",
            r"(tests|.*_tests?)\.rs",
            r"(.+Tests?|.*[a-z]IT)\.(java|kt|scala|groovy|php|cs|swift)",
            r"(test_.*|.*_(test|spec))\.(rb|lua|sh)",
            r"(tests?|test[_-].*|.*[._-](unit)?tests?|.*[a-z]Tests?)\.(c|cc|cpp|cxx)",
            r".*\.(bats|phpt)",
        ]
    )
)
_SUPPORT_NAMES = re.compile(rf"conftest\.py|.*\.(snap|golden|ambr)|(setupTests|(jest|vitest)\.setup)\.{_SCRIPT}")
_FOLDERS = re.compile(
    r"(^|/)(test|(?i:tests|(unit|integration|functional|e2e)[_-]?tests?|test[_-]?(data|suite|fixtures|cases))"
    r"|__(tests?|mocks|snapshots|fixtures)__|e2e|cypress|src/[a-z]\w*Test|\w[\w.]*\.Tests)/"
    # Further down, or with other files in them, these are as often the project's own code or data.
    r"|^(Test|testing|fixtures|t)/"
    rf"|(^|/)specs?/(.*\.(rb|lua|php|{_SCRIPT})$|(.*/)?(fixtures|support|cassettes|dummy)/)"
)
_JVM_SOURCES = re.compile(r"(^|/)src/(main|[a-z]\w*Main)/")


def is_test_file(path: str) -> bool:
    """Whether the file holds tests, or their helpers, fixtures or data."""
    if (sources := _JVM_SOURCES.search(path)) and path.endswith((".java", ".kt", ".scala", ".groovy")):
        return bool(_FOLDERS.search(path[: sources.end()]))
    name = path.rpartition("/")[2]
    return path == "test.py" or is_named_as_test(path) or bool(_SUPPORT_NAMES.fullmatch(name) or _FOLDERS.search(path))


def is_named_as_test(path: str) -> bool:
    return bool(_NAMES.fullmatch(path.rpartition("/")[2]))
