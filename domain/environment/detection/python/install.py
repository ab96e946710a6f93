"""The commands that install a Python project, editable and with what its tests need, into `.venv`."""

import re
import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from a2d2.domain.environment.detection.files import ProjectFiles, is_inside, items, join, relative, string, table
from a2d2.domain.environment.detection.python.instructions import ALL, Needs

REQUIREMENTS = r"(^|/)([^/]*(requirements|constraints)[^/]*|requirements/[^/]+)\.(txt|in|pip)$"

_TEST_NAMES = ("test", "tests", "testing")
_DEVELOPMENT_NAMES = ("dev", "develop", "development", "local")
_VENV = "uv venv -p python3 --allow-existing"
# Without -p, uv would install into $CONDA_PREFIX.
_PIP = "uv pip install -p .venv"


def install_steps(files: ProjectFiles, folder: str, needs: Needs, *, members: Sequence[str], pytest: bool) -> list[str]:
    """The steps to run in the folder. What `needs` leaves open is chosen from the project's own lists.

    `members` are the folders of its workspace whose tests will run.
    """
    manifest = files.toml(folder, "pyproject.toml")
    extras, groups = _extras(files, folder), _groups(manifest)
    for member in members:
        extras |= _extras(files, member)
        groups |= _groups(files.toml(member, "pyproject.toml"))
    needs = replace(needs, extras=_known(needs.extras, extras), groups=_known(needs.groups, groups))
    lists = _requirement_files(files, folder)

    def has_pytest() -> bool:
        chosen = [*map(extras.get, needs.extras), *map(groups.get, needs.groups), *map(files.text, needs.files)]
        return "pytest" in str([chosen, needs.requirements, files.text(folder, "Pipfile")])

    # Each kind of list is tried in turn, until one of them has brought the test runner.
    if not has_pytest() and (pytest or not (needs.extras or needs.groups or needs.files)):
        needs.groups = [*needs.groups, *_for_tests(groups)]
        needs.extras = [*needs.extras, *([] if has_pytest() else _for_tests(extras))]
        names = [] if has_pytest() else _for_tests({name: files.text(path) for name, path in lists.items()})
        needs.files = [*needs.files, *(lists[name] for name in names)]
    locked = _from_lock(files, folder, needs)
    project = [] if locked else _project(files, folder, list(dict.fromkeys(needs.extras)))
    # A package declares its own dependencies, but setup.py and plain folders often leave them to requirements.txt.
    is_declared = "project" in manifest and bool(project) and has_pytest()
    if "" in lists and not locked and not is_declared:
        needs.files = [lists[""], *needs.files]
    wanted = [*project, *([] if locked else _flags("--group", needs.groups)), *_file_options(needs.files, folder)]
    wanted += [*dict.fromkeys(needs.requirements), *(["pytest"] if pytest and not has_pytest() else [])]
    return [*(locked or [_VENV]), *([f"{_PIP} {shlex.join(wanted)}"] if wanted else [])]


def _from_lock(files: ProjectFiles, folder: str, needs: Needs) -> list[str]:
    manifest = files.toml(folder, "pyproject.toml")
    extras, groups = needs.extras, needs.groups
    if files.has(folder, "uv.lock") or table(manifest, "tool", "uv", "workspace"):
        words = ["uv", "sync", "-p", "python3", *(["--frozen"] if files.has(folder, "uv.lock") else [])]
        words += ["--all-packages"] if table(manifest, "tool", "uv", "workspace") else []
        return [shlex.join([*words, *_flags("--extra", extras), *_flags("--group", groups)])]
    if files.has(folder, "poetry.lock") or table(manifest, "tool", "poetry", "dependencies"):
        words = ["poetry", "install", *_flags("--extras", extras), *_flags("--with", groups)]
    elif files.has(folder, "pdm.lock"):
        # PDM only reads its lock file; uv installs it much more quickly.
        export = ["pdm", "export", "--no-hashes", "-o", ".venv/locked.txt", *_flags("--group", [*extras, *groups])]
        install = ["-r", ".venv/locked.txt", *_project(files, folder, ())]
        return [_VENV, f"uv tool run {shlex.join(export)}", f"{_PIP} {shlex.join(install)}"]
    elif files.has(folder, "Pipfile"):
        words = ["pipenv", *(["sync"] if files.has(folder, "Pipfile.lock") else ["install", "--skip-lock"]), "--dev"]
    else:
        return []
    # Their downloads stay out of the home, which is copied to every task.
    return [_VENV, f'VIRTUAL_ENV="$PWD/.venv" XDG_CACHE_HOME="$(mktemp -d)" uv tool run {shlex.join(words)}']


def _project(files: ProjectFiles, folder: str, extras: Sequence[str]) -> list[str]:
    manifest = files.toml(folder, "pyproject.toml")
    unreadable = bool(files.text(folder, "pyproject.toml").strip()) and not manifest
    buildable = files.has(folder, "setup.py") or "build-system" in manifest or unreadable
    # With no build system named, only the layout tells a package from an application, which would fail to build.
    name = string(manifest, "project", "name").lower().replace("-", "_")
    modules = (f"src/{name}/__init__.py", f"{name}/__init__.py", f"src/{name}.py")
    is_package = table(manifest, "tool", "setuptools") or any(files.has(folder, module) for module in modules)
    if buildable or (name and is_package and not files.has(folder, "manage.py")):
        return ["-e", f".[{','.join(extras)}]" if extras else "."]
    return ["-r", "pyproject.toml", *_flags("--extra", extras)] if "project" in manifest else []


def _extras(files: ProjectFiles, folder: str) -> dict[str, object]:
    manifest = files.toml(folder, "pyproject.toml")
    cfg = files.text(folder, "setup.cfg").partition("[options.extras_require]")[2].partition("\n[")[0]
    script = files.text(folder, "setup.py").partition("extras_require")[2].partition("}")[0]
    return {
        **dict(re.findall(r"(?m)^([\w-]+) *=(.*(?:\n[ \t]+.*)*)", cfg)),
        **dict(re.findall(r"""["']([\w-]+)["']\s*:\s*(\[[^\]]*|\w+)""", script)),
        **table(manifest, "tool", "poetry", "extras"),
        **table(manifest, "project", "optional-dependencies"),
    }


def _groups(manifest: Mapping[str, object]) -> dict[str, object]:
    """Each dependency group, with its content and that of the groups which it includes."""
    older = table(manifest, "tool", "poetry", "dev-dependencies")
    groups = {
        **({"dev": older} if older else {}),
        **table(manifest, "tool", "poetry", "group"),
        **table(manifest, "tool", "pdm", "dev-dependencies"),
        **table(manifest, "dependency-groups"),
    }
    return {
        name: [content, *(groups.get(string(entry, "include-group")) for entry in items(content))]
        for name, content in groups.items()
    }


def _known(names: Collection[str], declared: Collection[str]) -> list[str]:
    return [name for name in declared if name in names or ALL in names]


def _for_tests(lists: Mapping[str, object]) -> list[str]:
    """The name of the list that holds the test tools, if there is one."""
    with_pytest = [name for name, content in lists.items() if "pytest" in str(content)]
    by_name = [name for name in (*_TEST_NAMES, *_DEVELOPMENT_NAMES) if name in lists]
    return [*(name for name in by_name if name in (*_TEST_NAMES, *with_pytest)), *with_pytest, *by_name][:1]


def _requirement_files(files: ProjectFiles, folder: str) -> dict[str, str]:
    """The folder's requirements files by purpose: "test" for requirements/test.txt, "" for the main one."""
    found = {}
    for path in files.matching(REQUIREMENTS):
        name = re.fullmatch(r"((?:(?:requirements|tests?)/)?[^/]+)\.txt", relative(path, folder))
        if name and is_inside(path, folder) and "constraints" not in path:
            words = re.split(r"[-_./]", name[1])
            found["-".join(word for word in words if word not in ("requirements", "base", "common"))] = path
    return found


def _file_options(paths: Iterable[str], folder: str) -> list[str]:
    up = "../" * len(folder.split("/"))
    return _flags("-r", (relative(path, folder) if is_inside(path, folder) else join(up, path) for path in paths))


def _flags(option: str, values: Iterable[str]) -> list[str]:
    return [word for value in dict.fromkeys(values) for word in (option, value)]
