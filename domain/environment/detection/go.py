"""Rules for Go modules."""

import re
from collections.abc import Iterator

from a2d2.domain.environment.detection.ci import CI
from a2d2.domain.environment.detection.files import MAX_PROJECTS, ProjectFiles
from a2d2.domain.environment.detection.machine import Machine, dotted, version_in
from a2d2.domain.environment.detection.part import Part, check_in, setup_in

_FIRST_WITH_MODULES = (1, 11)
# Go makes its module cache read-only, which would keep a workspace from being deleted.
_ENV = {"GOFLAGS": "-modcacherw", "GOTOOLCHAIN": "local"}


def go_parts(files: ProjectFiles, machine: Machine, ci: CI) -> Iterator[Part]:
    modules = files.folders_with("go.mod")
    # `./...` stops at a nested module, so each one with tests needs its own command.
    tested = files.owners(modules, r"_test\.go$")
    chosen = (tested or modules)[:MAX_PROJECTS]
    lines = (line for folder in chosen for line in re.findall(r"(?m)^go (.*)", files.text(folder, "go.mod")))
    needed = max(map(version_in, lines), default=()) or _FIRST_WITH_MODULES
    package = "go" if files.matching(r"\.[ch]$") else "go-nocgo"
    for folder in chosen:
        downloads = "require" in files.text(folder, "go.mod") and not files.has(folder, "vendor/modules.txt")
        yield Part(
            packages=[] if machine.version("go") >= needed else [f"{package}>={dotted(needed)}"],
            setup=setup_in(folder, "go mod download") if downloads else [],
            check=[check_in(folder, "go test ./...")] if tested else [],
            env=_ENV,
        )
