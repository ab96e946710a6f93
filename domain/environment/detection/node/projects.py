"""Finds a repository's Node.js projects, their package managers and their tests."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from a2d2.domain.environment.detection.ci import CI, CiJob, test_variables
from a2d2.domain.environment.detection.files import MAX_PROJECTS, ProjectFiles, is_inside, outermost, string, table
from a2d2.domain.environment.detection.machine import Machine, Version, version_in
from a2d2.domain.environment.detection.node.interpreter import node_packages
from a2d2.domain.environment.detection.node.scripts import script_checks, test_script
from a2d2.domain.environment.detection.part import Part, check_in, path_entry, setup_in
from a2d2.domain.environment.detection.shell import Command

LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}

_PNPM_FOR_LOCK: dict[Version, str] = {(5,): "7", (6,): "8"}
_RUNS_TESTS = re.compile(r"(npm|pnpm|yarn|bun|npx) (.* )?(test|vitest|jest|coverage)")
_PREPARE_BUILDS = re.compile(r"\b(build|compile|tsc|tshy|tsup|rollup|babel|webpack|vite)\b")
_RUNS_BUILD = re.compile(r"(npm|pnpm|yarn|bun) (run )?build")
_DELEGATES = re.compile(r"--filter|--workspace|--recursive| -r |\b(turbo|lerna|nx|workspaces?) |--prefix|--cwd|\bcd ")
_EVERY_MEMBER = {
    "npm": "npm run test --workspaces --if-present",
    "pnpm": "pnpm --recursive --no-bail run test",
    "bun": "bun run --filter '*' test",
}


class _Manager(NamedTuple):
    name: str
    install: str
    package: str | None = None
    """Where npm gets it from. Corepack is not used: Node.js no longer ships it."""
    hides_programs: bool = False
    """With Yarn's Plug'n'Play there is no node_modules/.bin."""


def node_parts(files: ProjectFiles, machine: Machine, ci: CI) -> Iterator[Part]:
    for folder in _projects(files):
        yield _part(files, folder, machine, ci)


def _projects(files: ProjectFiles) -> list[str]:
    folders = files.folders_with("package.json")
    tested = outermost(each for each in folders if _is_workspace(files, each) or _has_own_tests(files, each))
    return tested or outermost(folders)


def _part(files: ProjectFiles, folder: str, machine: Machine, ci: CI) -> Part:
    def runs_tests(command: Command) -> bool:
        return command.folder == folder and bool(_RUNS_TESTS.match(command.text))

    job = ci.job_running(runs_tests)
    # A job that tests another job's build has variables that point the tests at it.
    tests_source = not any("download-artifact" in action for action in job.actions)
    manager = _manager(files, folder)
    checks = _checks(files, folder, manager, builds=_builds_first(job, folder))
    manifest = files.json(folder, "package.json")
    installs = any(key.lower().endswith("dependencies") for key in manifest) or _is_workspace(files, folder)
    installs = installs or not manifest  # so that the package manager says what is wrong with the file
    if not installs and not checks:
        return Part()
    get_manager = [f'npm install --global --prefix "$HOME/.local" {manager.package}'] if manager.package else []
    return Part(
        packages=(
            *node_packages(files, folder, machine, job if job.commands else ci.preparation),
            *(machine.packages_for("bun") if manager.name == "bun" else ()),
        ),
        setup=[*get_manager, *(setup_in(folder, manager.install) if installs else ())],
        check=checks,
        env=next((test_variables(command.env) for command in job.commands if tests_source and runs_tests(command)), {}),
        path=[*(["$HOME/.local/bin"] if manager.package else []), *path_entry(folder, "node_modules/.bin")],
    )


def _builds_first(job: CiJob, folder: str) -> bool:
    """Whether CI builds the project before it tests it."""
    texts = [command.text for command in job.commands if command.folder == folder]
    first = next((text for text in texts if _RUNS_BUILD.fullmatch(text) or _RUNS_TESTS.match(text)), "")
    return bool(_RUNS_BUILD.fullmatch(first))


def _checks(files: ProjectFiles, folder: str, manager: _Manager, *, builds: bool) -> list[str]:
    def of_package(place: str) -> list[str]:
        scripts = _scripts(files, place)
        name = test_script(scripts)
        direct = not manager.hides_programs and place == folder
        return script_checks(scripts, name, manager.name, place, direct=direct) if name else []

    build = [f"{manager.name} run build"] if builds and "build" in _scripts(files, folder) else []
    # Installing runs `prepare`, but on the base: the check must not test that build.
    if not build and _PREPARE_BUILDS.search(str(_scripts(files, folder).get("prepare", ""))):
        build = [f"{manager.name} run prepare"]
    members = [each for each in files.folders_with("package.json") if each != folder and is_inside(each, folder)]
    members = [each for each in members if test_script(_scripts(files, each))] if _is_workspace(files, folder) else []
    if _has_own_tests(files, folder) or (members and of_package(folder)):
        checks = of_package(folder)
    elif members and manager.name in _EVERY_MEMBER:
        checks = [_EVERY_MEMBER[manager.name]]
    else:
        first = [f"({check_in(folder, *build)})"] if build else []
        return [" && ".join([*first, check_in(each, *of_package(each))]) for each in members[:MAX_PROJECTS]]
    # Another project's programs may come first on PATH.
    own_programs = ['export PATH="$PWD/node_modules/.bin:$PATH"'] if folder and len(_projects(files)) > 1 else []
    return [check_in(folder, *own_programs, *build, check) for check in checks]


def _has_own_tests(files: ProjectFiles, folder: str) -> bool:
    """Whether the package has a test script that does more than call those of the packages inside it."""
    scripts = _scripts(files, folder)
    name = test_script(scripts)
    return name is not None and not _DELEGATES.search(scripts[name])


def _scripts(files: ProjectFiles, folder: str) -> dict[str, str]:
    return {name: string(text)[:2000] for name, text in table(files.json(folder, "package.json"), "scripts").items()}


def _is_workspace(files: ProjectFiles, folder: str) -> bool:
    return "workspaces" in files.json(folder, "package.json") or "packages" in files.yaml(folder, "pnpm-workspace.yaml")


def _manager(files: ProjectFiles, folder: str) -> _Manager:
    manifest = files.json(folder, "package.json")
    declared = re.match(r"(npm|pnpm|yarn|bun)@([0-9][0-9a-z.-]*)", string(manifest, "packageManager"))
    locked = [name for lock, name in LOCKS.items() if files.has(folder, lock)]
    locked_or_usual = (*locked, "pnpm" if files.has(folder, "pnpm-workspace.yaml") else "npm")
    name, version = (declared[1], declared[2]) if declared else (locked_or_usual[0], "")
    frozen = name in locked
    if name == "pnpm":
        lock_format = version_in(files.text(folder, "pnpm-lock.yaml")[:40])[:1]
        install = f"pnpm install {'--frozen-lockfile' if frozen else '--no-lockfile'}"
        # The store would double the size of each task's copy. Only a global virtual store is needed after installing.
        if not string(files.yaml(folder, "pnpm-workspace.yaml"), "enableGlobalVirtualStore"):
            install += " && rm -rf ~/.cache/pnpm ~/.local/share/pnpm/store"
        return _Manager(name, install, f"pnpm@{version or _PNPM_FOR_LOCK.get(lock_format, '10')}")
    if name == "yarn" and (not version.startswith("1.") if version else files.has(folder, ".yarnrc.yml")):
        linker = string(files.yaml(folder, ".yarnrc.yml"), "nodeLinker") or "pnp"
        install = "yarn install --immutable" if frozen else "yarn install"
        return _Manager(name, install, f"@yarnpkg/cli-dist@{version or '4'}", hides_programs=linker == "pnp")
    if name == "yarn":
        install = f"yarn install {'--frozen-lockfile' if frozen else '--no-lockfile'} && yarn cache clean"
        return _Manager(name, install, f"yarn@{version or '1'}")
    if name == "bun":
        return _Manager(name, f"bun install {'--frozen-lockfile' if frozen else '--no-save'}")
    return _Manager(name, f"{'npm ci' if frozen else 'npm install --no-package-lock'} && npm cache clean --force")
