"""A commit's files as the rules see them. A file that is missing or malformed reads as empty."""

import json
import posixpath
import re
import tomllib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from a2d2.domain.text.yaml_io import Invalid, parse_yaml

MAX_PROJECTS = 6
"""Of one language. Each is installed separately."""
MAX_DEPTH = 2
"""How many folders down a project may be: services/api, but no deeper."""

_FOREIGN = re.compile(
    r"(^|/)(node_modules|vendor(ed)?|_vendor|third[_-]?party|3rdparty|site-packages|\.?venv|subprojects"
    r"|_*fixtures?_*|test[_-]?data|examples?|samples?|demos?|docs?|documentation|website)/",
    re.IGNORECASE,
)
_AUXILIARY = re.compile(
    r"(^|/)(\.[^/]+|_*tests?_*|spec|e2e|bench(es|marks?)?|fuzz(ing)?|templates?|[^/]*\{\{[^/]*)/", re.IGNORECASE
)
_PARSERS: Mapping[str, Callable[[str], object]] = {
    "toml": tomllib.loads,
    "json": json.loads,
    "yaml": parse_yaml,
}


@dataclass(frozen=True)
class ProjectFiles:
    paths: Collection[str]
    texts: Mapping[str, str]
    """The content of the paths that `is_read` asked for."""

    def has(self, *parts: str) -> bool:
        return join(*parts) in self._tracked

    def text(self, *parts: str) -> str:
        return self.texts.get(join(*parts), "").replace("\r\n", "\n")

    def toml(self, *parts: str) -> dict[str, Any]:
        return self._document("toml", join(*parts))

    def json(self, *parts: str) -> dict[str, Any]:
        return self._document("json", join(*parts))

    def yaml(self, *parts: str) -> dict[str, Any]:
        return self._document("yaml", join(*parts))

    def matching(self, pattern: str) -> list[str]:
        """The paths in which the pattern is found, without vendored code, examples, docs and fixtures."""
        if pattern not in self._matches:
            self._matches[pattern] = list(filter(re.compile(pattern).search, self._own))
        return self._matches[pattern]

    def folders_with(self, *names: str) -> list[str]:
        """The folders that hold one of these files and may be a project, outermost first. The root is ""."""
        found = {folder for name in names for folder in self._folders_by_name.get(name, ())}
        return sorted((folder for folder in found if not is_auxiliary(f"{folder}/")), key=lambda f: (depth(f), f))

    def projects(self, *names: str) -> list[str]:
        """The folders with one of these files that are inside no other such folder."""
        return outermost(self.folders_with(*names))

    def owners(self, folders: list[str], pattern: str) -> list[str]:
        """Those of the folders that are the nearest one above some path with this pattern."""
        known = set(folders)
        nearest = {next((each for each in parents(path) if each in known), None) for path in self.matching(pattern)}
        return [folder for folder in folders if folder in nearest]

    def _document(self, form: str, path: str) -> dict[str, Any]:
        if path not in self._documents:
            self._documents[path] = parse(form, self.text(path))
        return self._documents[path]

    @cached_property
    def _documents(self) -> dict[str, dict[str, Any]]:
        return {}

    @cached_property
    def _matches(self) -> dict[str, list[str]]:
        return {}

    @cached_property
    def _tracked(self) -> frozenset[str]:
        return frozenset(self.paths)

    @cached_property
    def _own(self) -> list[str]:
        is_foreign_folder = cache(is_foreign)
        return sorted(path for path in self._tracked if not is_foreign_folder(path[: path.rfind("/") + 1]))

    @cached_property
    def _folders_by_name(self) -> Mapping[str, list[str]]:
        folders = defaultdict(list)
        for path in self._own:
            folder, _, name = path.rpartition("/")
            folders[name].append(folder)
        return folders


def is_foreign(path: str) -> bool:
    """Whether the path is vendored code, an example, documentation or a fixture."""
    return bool(_FOREIGN.search(path))


def is_auxiliary(path: str) -> bool:
    """Whether the path is in a folder of tests, benchmarks or templates, whose manifests are not the project's."""
    return bool(_AUXILIARY.search(path))


def join(*parts: str) -> str:
    path = posixpath.normpath(posixpath.join(*parts))
    return "" if path == "." else path


def depth(folder: str) -> int:
    return folder.count("/") + 1 if folder else 0


def is_inside(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(f"{folder}/")


def relative(path: str, folder: str) -> str:
    """The path as seen from a folder that holds it."""
    return path.removeprefix(folder).lstrip("/")


def parents(path: str) -> Iterator[str]:
    """The folders above a path, nearest first."""
    while path:
        path = path.rpartition("/")[0]
        yield path


def outermost(folders: Iterable[str]) -> list[str]:
    near = dict.fromkeys(folder for folder in folders if depth(folder) <= MAX_DEPTH)
    return [folder for folder in near if not any(parent in near for parent in parents(folder))][:MAX_PROJECTS]


def parse(form: str, text: str) -> dict[str, Any]:
    try:
        return table(_PARSERS[form](text))
    except (ValueError, RecursionError, Invalid):
        return {}


def at(document: object, *keys: str) -> object:
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document


def table(document: object, *keys: str) -> dict[str, Any]:
    found = at(document, *keys)
    return {str(key): value for key, value in found.items()} if isinstance(found, dict) else {}


def items(document: object, *keys: str) -> list[Any]:
    found = at(document, *keys)
    return found if isinstance(found, list) else [] if found is None else [found]


def string(document: object, *keys: str) -> str:
    found = at(document, *keys)
    if isinstance(found, bool):
        return str(found).lower()
    return str(found) if isinstance(found, str | int | float) else ""


def strings(document: object, *keys: str) -> list[str]:
    return [text for item in items(document, *keys) if (text := string(item))]
