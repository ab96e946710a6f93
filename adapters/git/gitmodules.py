"""Reads which submodules a commit has. Its .gitmodules is untrusted."""

import re
from dataclasses import dataclass
from posixpath import join

from a2d2.adapters.git.bare import Bare
from a2d2.adapters.git.shadow_repo import EMPTY_TREE

MAX_DEPTH = 8
MAX_SUBMODULES = 200
UNSAFE = re.compile(r"(^|/)(\.{0,2}|\.git)(/|$)|[\x00-\x1f\x7f\\\ufffd]", re.IGNORECASE)


@dataclass(frozen=True)
class Submodule:
    name: str
    path: str
    url: str
    commit: str

    @property
    def is_safe(self) -> bool:
        """Whether its name and path both stay inside the folders that they are joined to."""
        return not (UNSAFE.search(self.name) or UNSAFE.search(self.path))


@dataclass(frozen=True)
class SubmoduleCheckout:
    """The clone or one of its submodules. One that was not fetched has the empty tree as its commit."""

    folder: str
    """Its path in the clone. The clone's own is empty."""
    bare: Bare
    commit: str
    submodules: list[Submodule]
    """Its own submodules that were fetched."""

    @property
    def is_fetched(self) -> bool:
        return self.commit != EMPTY_TREE


async def list_submodules(bare: Bare, commit: str) -> list[Submodule]:
    """The commit's submodules that are both in .gitmodules and in the tree, as git requires."""
    if not (config := await bare.read_config(commit, ".gitmodules")):
        return []
    entries = (await bare.git("ls-tree", "-r", "-d", "-z", commit)).text.split("\0")
    rows = (entry.split("\t", 1) for entry in entries if entry.startswith("160000"))
    commits = {path: facts.split()[2] for facts, path in rows}
    keys = ((re.fullmatch(r"submodule\.(.+)\.path", key), path) for key, path in config.items())
    names = {path.rstrip("/"): key[1] for key, path in keys if key}
    return [
        Submodule(name, path, config.get(f"submodule.{name}.url", ""), commits[path])
        for path, name in names.items()
        if path in commits
    ]


async def checkouts(bare: Bare, commit: str) -> list[SubmoduleCheckout]:
    """The clone and all of its submodules, each before those within it. It needs no network."""
    found = [SubmoduleCheckout("", bare, commit, [])]
    for parent in found:  # it grows as it is read
        for each in await list_submodules(parent.bare, parent.commit) if parent.is_fetched else ():
            if each.is_safe and len(found) <= MAX_SUBMODULES:
                module = parent.bare.submodule(each.name)
                held = each.commit if await module.holds(each.commit) else EMPTY_TREE
                found.append(SubmoduleCheckout(join(parent.folder, each.path), module, held, []))
                if found[-1].is_fetched:
                    parent.submodules.append(each)
    return found
