"""Works out a recipe from a repository's files.

Each language's rules give a part for each project that they find, and the parts are joined. Only set-up has network,
so it fetches all that the check needs. The check runs on later commits, so it does the compiling.
"""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from pydantic import ValidationError

from a2d2.domain.environment.detection.ci import CI, DEVCONTAINERS, WORKFLOW, read_ci
from a2d2.domain.environment.detection.files import MAX_DEPTH, ProjectFiles, is_foreign
from a2d2.domain.environment.detection.go import go_parts
from a2d2.domain.environment.detection.jvm import GRADLE_FILES, jvm_parts
from a2d2.domain.environment.detection.machine import WANTED_PROGRAMS, Machine
from a2d2.domain.environment.detection.manifests import manifests
from a2d2.domain.environment.detection.native import MAKEFILES, make_part, native_parts
from a2d2.domain.environment.detection.node.projects import node_parts
from a2d2.domain.environment.detection.part import Part
from a2d2.domain.environment.detection.php import php_parts
from a2d2.domain.environment.detection.python.install import REQUIREMENTS
from a2d2.domain.environment.detection.python.projects import loose_python_parts, python_parts
from a2d2.domain.environment.detection.ruby import ruby_parts
from a2d2.domain.environment.detection.rust import rust_parts
from a2d2.domain.environment.detection.servers import COMPOSE, server_parts
from a2d2.domain.environment.detection.versions import VERSION_FILES
from a2d2.domain.environment.recipe import Recipe

__all__ = [
    "WANTED_PROGRAMS",
    "Machine",
    "ProjectFiles",
    "find_recipe",
    "has_tests",
    "is_read",
    "manifests",
    "needs_machine",
]

_LANGUAGES = (rust_parts, python_parts, node_parts, go_parts, native_parts, jvm_parts, ruby_parts, php_parts)
_READ_NAMES = {
    *VERSION_FILES,
    *("pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "pytest.ini", "tox.ini", "tox.toml", "noxfile.py"),
    *("package.json", "pnpm-workspace.yaml", "pnpm-lock.yaml", ".yarnrc.yml"),
    *("go.mod", "Cargo.toml", "rust-toolchain", "rust-toolchain.toml", "Gemfile", "Rakefile", "composer.json"),
    *("CMakeLists.txt", "meson.build", "meson_options.txt", "meson.options", "pom.xml", *GRADLE_FILES),
}
_READ_PATHS = re.compile(rf"{WORKFLOW}|{REQUIREMENTS}|{COMPOSE}|\.(gemspec|cmake)$")
_READ_AT_THE_ROOT = (*DEVCONTAINERS, *MAKEFILES, ".env")
_TESTS = re.compile(
    r"(^|/)((?i:_*tests?_*|specs?|testing|testsuite)/.*\.(?!(md|rst|txt|json|ya?ml|html|png|gitkeep)$)\w+$|t/.*\.t$)"
    r"|((^|/)tests?(_[^/]*)?|[._-](tests?|spec)|[A-Za-z0-9](Tests?|Spec))\.(?!(md|rst|txt|json|ya?ml|html|png)$)\w+$"
    r"|\.bats$"
)


def is_read(path: str) -> bool:
    """Whether the rules want the content of this file."""
    if path.count("/") > MAX_DEPTH + 1 or is_foreign(path):
        return False
    return path.rpartition("/")[2] in _READ_NAMES or path in _READ_AT_THE_ROOT or bool(_READ_PATHS.search(path))


def needs_machine(files: ProjectFiles) -> bool:
    """Whether the recipe depends on the machine's programs. It does not if there is nothing to set up or run."""
    return not find_recipe(files, Machine({})).empty


def has_tests(paths: Collection[str]) -> bool:
    """Whether any file, in any language, looks like a test."""
    return any(_TESTS.search(path) and not is_foreign(path) for path in paths)


def find_recipe(files: ProjectFiles, machine: Machine) -> Recipe:
    """The best guess at a recipe; an empty one if there is nothing to set up or run."""
    ci = read_ci(files)
    parts = _project_parts(files, machine, ci)
    if any(part.check for part in parts):
        parts += server_parts(files, ci)
    accepted: list[Part] = []
    recipe = Recipe()
    for part in parts:
        try:
            recipe = _joined([*accepted, part])
        except ValidationError:  # the repository's text took the recipe past one of its limits
            continue
        accepted.append(part)
    return recipe


def _project_parts(files: ProjectFiles, machine: Machine, ci: CI) -> list[Part]:
    parts = [part for language in _LANGUAGES for part in language(files, machine, ci)]
    if any(part.check for part in parts):
        # Beside a project with tests, one without is mostly tooling: not worth the time, the disk or the risk.
        return [part for part in parts if part.check or part.essential]
    loose = list(loose_python_parts(files, machine, ci))
    if make := make_part(files, machine):
        return [*parts, *(replace(part, check=()) for part in loose), make]
    return [part for part in parts if part.setup] + loose


def _joined(parts: Sequence[Part]) -> Recipe:
    env = {name: value for part in parts for name, value in part.env.items()}
    if path := dict.fromkeys(folder for part in parts for folder in part.path):
        env["PATH"] = ":".join([*path, "$PATH"])
    # Two versions of one package cannot be installed together, so the first project's wins.
    packages: dict[str, str] = {}
    for spec in (spec for part in parts for spec in part.packages):
        packages.setdefault(re.split("[=<>]", spec)[0], spec)
    return Recipe(
        packages=tuple(packages.values()),
        setup=" && ".join(dict.fromkeys(step for part in parts for step in part.setup)) or None,
        check=tuple(dict.fromkeys(check for part in parts for check in part.check)),
        env=env,
        services={name: service for part in parts for name, service in part.services.items()},
    )
