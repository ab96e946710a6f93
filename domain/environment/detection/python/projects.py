"""Finds a repository's Python projects, their interpreter and their tests."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from a2d2.domain.environment.detection.ci import CI, test_variables
from a2d2.domain.environment.detection.files import ProjectFiles, is_inside, outermost, parents, relative, string, table
from a2d2.domain.environment.detection.machine import Machine, Version, dotted
from a2d2.domain.environment.detection.part import Part, check_in, path_entry, setup_in
from a2d2.domain.environment.detection.python.install import install_steps
from a2d2.domain.environment.detection.python.instructions import needs_of, script_command, test_command, unwrapped
from a2d2.domain.environment.detection.python.nox import nox_sessions
from a2d2.domain.environment.detection.python.tox import tox_environments
from a2d2.domain.environment.detection.shell import Command, is_literal
from a2d2.domain.environment.detection.versions import pinned_version

MARKERS = ("pyproject.toml", "setup.py", "requirements.txt", "requirements-dev.txt", "Pipfile", "manage.py", "tox.ini")
TESTS = r"(^|/)(test_[^/]*|[^/]*_tests?|tests|tests?/[^/]+)\.py$"

_TESTS_AT_THE_TOP = r"^(tests?/(.*/)?)?(test_[^/]*|[^/]*_test)\.py$"
_MAX_NAMED_FILES = 30
_MINORS = (13, 12, 11, 10, 14, 9, 8, 15)
"""The Python 3 releases to try, the one with the most wheels first."""
_ENV = {"UV_PYTHON_DOWNLOADS": "never", "UV_NO_CACHE": "1"}


@dataclass(frozen=True)
class _Tests:
    folder: str
    steps: Sequence[str]
    source: Sequence[Command] = ()
    """The commands among which they were found, which say what to install."""
    env: dict[str, str] = field(default_factory=dict)


def python_parts(files: ProjectFiles, machine: Machine, ci: CI) -> Iterator[Part]:
    return _parts(files, _projects(files), machine, ci)


def loose_python_parts(files: ProjectFiles, machine: Machine, ci: CI) -> Iterator[Part]:
    """The part for Python tests in a repository that has no manifest."""
    return _parts(files, {"": [""]} if files.matching(_TESTS_AT_THE_TOP) else {}, machine, ci)


def _parts(files: ProjectFiles, projects: dict[str, list[str]], machine: Machine, ci: CI) -> Iterator[Part]:
    python, packages = _interpreter(files, list(projects), machine, ci)
    for folder, tested in projects.items():
        suites = [_tests(files, member, python, ci) for member in tested]
        source = [command for suite in suites for command in suite.source]
        source = source or _installation(folder, ci)
        pytest = any("pytest" in step for suite in suites for step in suite.steps)
        # Only one environment can be first on PATH.
        activate = [f". {shlex.quote(f'./{folder}/.venv/bin/activate')}"] if folder and len(projects) > 1 else []
        members = [member for member in tested if member != folder and is_inside(member, folder)]
        steps = install_steps(files, folder, needs_of(source, files), members=members, pytest=pytest)
        yield Part(
            packages=(*packages, *machine.packages_for("uv")),
            setup=setup_in(folder, *steps),
            check=[" && ".join([*activate, check_in(suite.folder, *suite.steps)]) for suite in suites],
            env=_ENV | {name: value for suite in suites for name, value in suite.env.items()},
            path=path_entry(folder, ".venv/bin"),
        )


def _installation(folder: str, ci: CI) -> list[Command]:
    """The commands that CI runs in the folder, for when its tests start in a way that the rules cannot follow."""
    tests = ci.job_running(
        lambda command: command.folder == folder and re.search(r"\b(tests?|coverage)\b", command.text)
    )
    return [command for command in (*ci.preparation.commands, *tests.commands) if command.folder == folder]


def _projects(files: ProjectFiles) -> dict[str, list[str]]:
    """Each folder that gets an environment, with the folders whose tests run in it."""
    folders = files.folders_with(*MARKERS)
    tested = files.owners(folders, TESTS)
    if not tested and files.matching(_TESTS_AT_THE_TOP):  # the tests are beside the project, not in it
        return {folder: [""] for folder in outermost(folders)[:1]}
    projects: dict[str, list[str]] = {}
    for folder in outermost(tested):
        workspaces = (p for p in parents(folder) if table(files.toml(p, "pyproject.toml"), "tool", "uv", "workspace"))
        projects.setdefault(folder if files.has(folder, "uv.lock") else next(workspaces, folder), []).append(folder)
    return projects or {folder: [] for folder in outermost(folders) if _has_dependencies(files, folder)}


def _has_dependencies(files: ProjectFiles, folder: str) -> bool:
    manifest = files.toml(folder, "pyproject.toml")
    others = any(files.has(folder, name) for name in ("setup.py", "requirements.txt", "Pipfile"))
    return others or bool(manifest.keys() & {"project", "build-system"})


def _tests(files: ProjectFiles, folder: str, python: Version, ci: CI) -> _Tests:
    jobs = (
        [command for command in job.commands if is_inside(command.folder, folder)] for job in ci.jobs if job.is_main
    )
    for source in chain(tox_environments(files, folder, python), nox_sessions(files, folder), jobs):
        for index, command in enumerate(source):
            script = script_command(command, files) if re.search(r"test[^ /]*\.sh", command.text) else None
            if (check := test_command(command, files) or script) and _runs_in(command, folder):
                before = [_migration(each, files) for each in source[:index] if each.folder == command.folder]
                steps = [*filter(None, before), check]
                return _Tests(command.folder, steps, source[: index + 1], test_variables(command.env))
    settings = "".join(files.text(folder, name) for name in ("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini"))
    if files.has(folder, "manage.py") and "DJANGO_SETTINGS_MODULE" not in settings:
        return _Tests(folder, ["python manage.py test"])
    if runner := next((name for name in ("runtests.py", "tests/runtests.py") if files.has(folder, name)), None):
        return _Tests(folder, [f"python {runner}"])
    names = [relative(path, folder) for path in files.matching(TESTS) if is_inside(path, folder)]
    if "python_files" in settings or any(re.search(r"(^|/)test_[^/]*$|_test\.py$", name) for name in names):
        return _Tests(folder, ["python -m pytest"])
    # Pytest would not look in these files by itself.
    return _Tests(folder, [shlex.join(["python", "-m", "pytest", *(f"./{name}" for name in names[:_MAX_NAMED_FILES])])])


def _runs_in(command: Command, project: str) -> bool:
    """Whether the command runs in this project or its tests' folder, and not in a project inside it."""
    return command.folder == project or bool(re.fullmatch(rf"({re.escape(project)}/)?(tests?|src)", command.folder))


def _migration(command: Command, files: ProjectFiles) -> str | None:
    """The command as a step of the check, if it prepares the database."""
    if not re.search("migrat|alembic upgrade", f"{command.title} {command.text}", re.IGNORECASE):
        return None
    words = unwrapped(command).words
    is_plain = words[0] in ("python", "alembic", "flask") and "pip" not in words and all(map(is_literal, words))
    return shlex.join(words) if is_plain else script_command(command, files)


def _interpreter(files: ProjectFiles, folders: list[str], machine: Machine, ci: CI) -> tuple[Version, list[str]]:
    """The Python to use, with its package unless the machine's own will do."""
    declared = [_declared_range(files, folder) for folder in folders]
    pinned = next(filter(None, (pinned_version(files, folder, "python")[:2] for folder in folders)), ())
    own = machine.version("python3")

    def allowed(version: Version) -> bool:
        return len(version) > 1 and all(each.contains(dotted(version)) for each in declared)

    candidates: list[Version] = [(3, minor) for minor in _MINORS]
    pinned = pinned if pinned in candidates else ()
    # An old project's dependencies may have no wheels for a Python newer than any that its CI runs.
    tried = [version[:2] for job in ci.jobs for version in job.versions("python-version") if version[:2] in candidates]
    newest = max((version for version in tried if allowed((*version, 99))), default=None)
    if allowed(own) and (own[:2] == pinned if pinned else not newest or own[:2] <= newest):
        return own, []
    usable = (each for each in candidates if allowed((*each, 99)) and (not newest or each <= newest))
    chosen = pinned or next(usable, candidates[0])
    return chosen, [f"python={dotted(chosen)}"]


def _declared_range(files: ProjectFiles, folder: str) -> SpecifierSet:
    manifest = files.toml(folder, "pyproject.toml")
    scripts = files.text(folder, "setup.cfg") + files.text(folder, "setup.py")
    legacy = re.search(r"""python_requires *= *["']?([<>=!~][^"'\n]*)""", scripts)
    pipenv = string(files.toml(folder, "Pipfile"), "requires", "python_version")
    text = (
        string(manifest, "project", "requires-python")
        or string(manifest, "tool", "poetry", "dependencies", "python")
        or (legacy[1] if legacy else pipenv)
    )
    # Poetry's own notation: ^3.9, ~3.9 and 3.9.
    text = re.sub(r"^~?(3\.[0-9]+)(\.\*)?$", r"==\1.*", text.replace("^", ">="))
    try:
        return SpecifierSet(text)
    except InvalidSpecifier:
        return SpecifierSet()
