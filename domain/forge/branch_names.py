"""Finds a branch name that a remote has room for.

Git keeps a branch as a file, so no name can be both a branch and a folder of branches. Names are compared without
their case, as the file systems of macOS and Windows compare them for everyone who fetches there.
"""

from collections.abc import Collection
from itertools import chain, count


def free_branch(wanted: str, taken: Collection[str]) -> str:
    """`wanted`, which must be a valid name, or the nearest one that conflicts with none of the `taken` branches."""
    branches = {name.casefold() for name in taken}
    folders = {folder for name in taken for folder in _folders(name)}
    in_use = branches | {folder.casefold() for folder in folders}

    def is_usable(folder: str) -> bool:
        return folder.casefold() not in branches and (folder in folders or folder.casefold() not in in_use)

    stem = wanted if all(map(is_usable, _folders(wanted))) else wanted.replace("/", "-")
    names = chain([stem], (f"{stem}-{number}" for number in count(2)))
    return next(name for name in names if name.casefold() not in in_use)


def _folders(name: str) -> list[str]:
    return [name[:end] for end, character in enumerate(name) if character == "/"]
