"""The commands that install a Python project, editable and with what its tests need, into `.venv`."""

import re
import shlex
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from a2d2.domain.environment.detection.files import ProjectFiles, is_inside, join, relative, string, table
from a2d2.domain.environment.detection.python.instructions import ALL, Needs

REQUIREMENTS = r"(^|/)([^/]*(requirements|constraints)[^/]*|requirements/[^/]+)\.(txt|in|pip)$"

_TEST_NAMES = ("test", "tests", "testing")
_DEVELOPMENT_NAMES = ("dev", "develop", "development", "local")
_VENV = "uv venv -p python3"
# Without -p, uv would install into $CONDA_PREFIX.
_PIP = "uv pip install -p .venv"


def install_steps(files: ProjectFiles, folder: str, needs: Needs, *, pytest: bool) -> list[str]:
    """The steps to run in the folder. What `needs` leaves open is chosen from the project's own lists."""
    manifest = files.toml(folder, "pyproject.toml")
    extras, groups = _extras(files, folder), _groups(manifest)
    needs = replace(needs, extras=_known(needs.extras, extras), groups=_known(needs.groups, groups))
    lists = {path: files.text(path) for path in files.matching(REQUIREMENTS) if _list_name(path, folder) is not None}

    def names_pytest() -> bool:
        chosen = [*map(extras.get, needs.extras), *map(groups.get, needs.groups), *map(files.text, needs.files)]
        return "pytest" in str([chosen, needs.requirements])

    if not (needs.extras or needs.groups or needs.files or names_pytest()):
        needs.groups = _for_tests(groups)
        needs.extras = [] if names_pytest() else _for_tests(extras)
        by_name = {_list_name(path, folder) or "": path for path in lists if path.endswith(".txt")}
        chosen = [] if names_pytest() else _for_tests({name: lists[path] for name, path in by_name.items()})
        needs.files = [by_name[name] for name in ("", *chosen) if name in by_name]
    missing = ["pytest"] if pytest and not names_pytest() else []
    if locked := _from_lock(files, folder, needs):
        more = [*_file_options(needs.files if missing or not needs.groups else (), folder), *needs.requirements]
        return [*locked, *([f"{_PIP} {shlex.join([*more, *missing])}"] if more or missing else [])]
    wanted = [*_project(files, folder, needs.extras), *_flags("--group", needs.groups)]
    wanted += [*_file_options(needs.files, folder), *dict.fromkeys(needs.requirements), *missing]
    return [_VENV, *([f"{_PIP} {shlex.join(wanted)}"] if wanted else [])]


def _from_lock(files: ProjectFiles, folder: str, needs: Needs) -> list[str]:
    manifest = files.toml(folder, "pyproject.toml")
    extras, groups = needs.extras, needs.groups
    if files.has(folder, "uv.lock") or table(manifest, "tool", "uv", "workspace"):
        words = ["uv", "sync", "-p", "python3", *(["--frozen"] if files.has(folder, "uv.lock") else [])]
        words += ["--all-packages"] if table(manifest, "tool", "uv", "workspace") else []
        return [shlex.join([*words, *_flags("--extra", extras), *_flags("--group", groups)])]
    if files.has(folder, "poetry.lock") or table(manifest, "tool", "poetry", "dependencies"):
        words = ["poetry", "install", "--no-cache", *_flags("--extras", extras), *_flags("--with", groups)]
    elif files.has(folder, "pdm.lock"):
        words = ["pdm", "--no-cache", "sync", *_flags("--group", [*extras, *groups])]
    elif files.has(folder, "Pipfile"):
        words = ["pipenv", *(["sync"] if files.has(folder, "Pipfile.lock") else ["install", "--skip-lock"]), "--dev"]
    else:
        return []
    return [_VENV, f'VIRTUAL_ENV="$PWD/.venv" uv tool run {shlex.join(words)}']


def _project(files: ProjectFiles, folder: str, extras: Sequence[str]) -> list[str]:
    manifest = files.toml(folder, "pyproject.toml")
    unreadable = bool(files.text(folder, "pyproject.toml").strip()) and not manifest
    buildable = files.has(folder, "setup.py") or "build-system" in manifest or unreadable
    is_application = files.has(folder, "manage.py") or string(manifest, "tool", "uv", "package") == "false"
    if buildable or ("project" in manifest and not is_application):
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
    return {
        **table(manifest, "tool", "poetry", "group"),
        **table(manifest, "tool", "pdm", "dev-dependencies"),
        **table(manifest, "dependency-groups"),
    }


def _known(names: Collection[str], declared: Collection[str]) -> list[str]:
    return [name for name in declared if name in names or ALL in names]


def _for_tests(lists: Mapping[str, object]) -> list[str]:
    """The name of the list that holds the test tools, if there is one."""
    with_pytest = [name for name, content in lists.items() if "pytest" in str(content)]
    by_name = [name for name in (*_TEST_NAMES, *_DEVELOPMENT_NAMES) if name in lists]
    return [*(name for name in by_name if name in (*_TEST_NAMES, *with_pytest)), *with_pytest, *by_name][:1]


def _list_name(path: str, folder: str) -> str | None:
    """What a folder's requirements file is for: "test" for requirements/test.txt, "" for the main one."""
    name = relative(path, folder).rpartition(".")[0]
    if (
        not is_inside(path, folder)
        or "constraints" in name
        or not re.fullmatch(r"((requirements|tests?)/)?[^/]+", name)
    ):
        return None
    return "-".join(word for word in re.split(r"[-_./]", name) if word not in ("requirements", "base", "common"))


def _file_options(paths: Iterable[str], folder: str) -> list[str]:
    up = "../" * len(folder.split("/"))
    return _flags("-r", (relative(path, folder) if is_inside(path, folder) else join(up, path) for path in paths))


def _flags(option: str, values: Iterable[str]) -> list[str]:
    return [word for value in dict.fromkeys(values) for word in (option, value)]
