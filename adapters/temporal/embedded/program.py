"""Chooses the `temporal` program that serves a home. The server never migrates its file, so the file decides.

Servers of one series, such as 1.31, share a schema. The version that last opened the file is recorded beside it.
"""

import hashlib
import re
import shutil
import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from a2d2.adapters.programs import cache_folder, ensure_from_conda, is_complete
from a2d2.config.files import read_if_present, write_atomically
from a2d2.config.home import Home
from a2d2.domain.errors import Problem

PINNED_SERIES = "1.31"
"""The series of every new file."""
PACKAGE_VERSIONS = {"1.31": "1.7.0"}
"""The release of the CLI that has each series. Rows are never removed, since homes have files of each."""
SERIES_BY_SCHEMA = {"08a6ed7fb5a0efa5": "1.31"}
"""For a file with no record. The keys are from `schema_digest`."""

VERSION = r"\d+\.\d+\.\d+[\w.-]*"
VERSION_SECONDS = 30


@dataclass(frozen=True)
class ServerProgram:
    path: Path
    version: str
    """The server's version. conda-forge's builds do not know the CLI's."""

    def record(self, home: Home) -> None:
        if self.version != recorded_version(home):
            write_atomically(home.temporal_version_file, f"{self.version}\n".encode())


def ensure_server_program(home: Home) -> ServerProgram:
    """Returns a program that can open the home's file, and installs one if there is none."""
    if not home.temporal_file.exists():
        return _for_a_new_file()
    recorded = recorded_version(home)
    series = series_of(recorded) if recorded else SERIES_BY_SCHEMA.get(schema_digest(home.temporal_file))
    if not series:
        # Some other series made it. The likeliest program is the one that was used before versions were recorded.
        others = (each for each in _installed(path_first=True) if series_of(each.version) not in PACKAGE_VERSIONS)
        return next(others, None) or _for_a_new_file()
    if program := _of_series(series):
        return program
    raise Problem(
        f"{home.temporal_file} was written by Temporal server {recorded}, and only a server of the series {series} can "
        f"open it. Put a `temporal` on your PATH whose --version names such a server; every release is at "
        "https://github.com/temporalio/cli/releases. If a newer a2d2 wrote the file, upgrade a2d2."
    )


def recorded_version(home: Home) -> str | None:
    text = (read_if_present(home.temporal_version_file) or "").strip()
    return text if re.fullmatch(VERSION, text) else None


def series_of(version: str) -> str:
    return ".".join(version.split(".")[:2])


def schema_digest(file: Path) -> str:
    """A digest of the file's tables and columns. The server stores no version in it."""
    query = (
        "SELECT t.name, c.name FROM sqlite_master t, pragma_table_xinfo(t.name) c "
        "WHERE t.type = 'table' AND t.name NOT LIKE '%_fts_%' AND t.name NOT LIKE 'sqlite_%' ORDER BY 1, 2"
    )
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"{file.as_uri()}?mode=ro", uri=True)) as database:
        return hashlib.sha256(repr(database.execute(query).fetchall()).encode()).hexdigest()[:16]
    return ""


def _for_a_new_file() -> ServerProgram:
    try:
        program = _of_series(PINNED_SERIES)
    except Problem:  # with no way to conda-forge, any server will do for a file that it makes itself
        if not (program := next(_installed(), None)):
            raise
    assert program, "the pinned series has a package"
    return program


def _of_series(series: str) -> ServerProgram | None:
    if found := next((each for each in _installed() if series_of(each.version) == series), None):
        return found
    if series not in PACKAGE_VERSIONS:
        return None
    path = ensure_from_conda("temporal", PACKAGE_VERSIONS[series])
    if not (version := _version_in_cache(path)):
        raise Problem(f"{path} does not run. Delete {path.parents[1]} and try again.")
    return ServerProgram(path, version)


def _installed(*, path_first: bool = False) -> Iterator[ServerProgram]:
    cached = sorted((cache_folder() / "programs").glob("temporal*/bin/temporal"))
    sources = [(path, _version_in_cache) for path in cached if is_complete(path.parents[1])]
    if on_path := shutil.which("temporal"):
        sources.insert(0 if path_first else len(sources), (Path(on_path).absolute(), _ask_version))
    for path, read_version in sources:
        if version := read_version(path):
            yield ServerProgram(path, version)


def _version_in_cache(path: Path) -> str | None:
    """Asks a cached program only once, since it never changes and takes a tenth of a second to answer."""
    note = path.parents[1] / ".server-version"
    if not (version := read_if_present(note)) and (version := _ask_version(path)):
        with suppress(OSError, Problem):  # the cache may be read-only
            write_atomically(note, version.encode())
    return version


def _ask_version(path: Path) -> str | None:
    with suppress(OSError, subprocess.TimeoutExpired):
        said = subprocess.run(
            [path, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=VERSION_SECONDS
        )
        if named := re.search(rf"\bserver ({VERSION})", said.stdout.decode(errors="replace"), re.IGNORECASE):
            return named[1]
    return None
