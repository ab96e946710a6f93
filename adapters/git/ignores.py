"""Ignore patterns for caches and generated files. They matter only for files that are not tracked."""

import re
from collections import defaultdict
from pathlib import PurePosixPath

CACHES = (
    *("__pycache__/", "*.py[co]", "*.egg-info/", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".hypothesis/"),
    *(".venv/", ".tox/", ".nox/", ".coverage", ".ipynb_checkpoints/"),
    *("node_modules/", ".eslintcache", "*.tsbuildinfo", ".gradle/", ".DS_Store"),
    ".a2d2-draft-*",  # of an editor that was killed
)
CROWD = 50


def leftover_patterns(files: list[str], old_folders: set[str]) -> list[str]:
    """Ignore patterns for generated files. A new folder of many files is a build or environment, and is ignored whole.

    A small one is not, because the model may have its own use for a `docs` or a `tests/data`.
    """
    groups = defaultdict(list)
    for file in files:
        parents = map(str, reversed(PurePosixPath(file).parents[:-1]))
        groups[next((f"{folder}/" for folder in parents if folder not in old_folders), file)].append(file)
    paths = [path for folder, members in groups.items() for path in ([folder] if len(members) >= CROWD else members)]
    return list(map(_pattern, paths))


def patterns_within(folder: str, patterns: list[str]) -> list[str]:
    """The ignore patterns for the clone, or for the submodule in that folder: caches, and the leftovers there."""
    prefix = _pattern(folder) if folder else ""
    return [*CACHES, *(each.removeprefix(prefix) for each in patterns if each.startswith(f"{prefix}/"))]


def _pattern(path: str) -> str:
    return "/" + re.sub(r"[\r\n]", "?", re.sub(r"[\\*?\[ ]", r"\\\g<0>", path))
