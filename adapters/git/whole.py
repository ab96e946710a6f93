"""Fetches what a commit needs beyond its own history: tags, submodules and LFS objects."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from posixpath import join

from a2d2.adapters.forges.forge import Remote
from a2d2.adapters.git.bare import Bare
from a2d2.adapters.git.gitmodules import MAX_DEPTH, MAX_SUBMODULES, Submodule, list_submodules
from a2d2.adapters.git.host import git_folder
from a2d2.adapters.git.lfs_files import lfs_files, uses_lfs
from a2d2.adapters.git.lfs_transfer import download, name_server
from a2d2.adapters.git.remotes import is_on_forge, remote_at, web_url
from a2d2.adapters.git.tags import fetch_tags
from a2d2.config.files import write_atomically
from a2d2.domain.errors import BadCredentials, Problem, Unavailable

RETRY_SECONDS = 300
MAX_LFS_BYTES = 10_000_000_000
MAX_WARNING_CHARACTERS = 400
MAX_FILES_NAMED = 3


async def fetch_whole(bare: Bare, remote: Remote, commit: str, *, earlier: str | None = None) -> tuple[str, ...]:
    """Fetches a commit's tags, submodules and LFS objects, and returns a warning for each part that is missing.

    The commit must be the base branch's, since the token is used for the submodules that it names. Those of
    `earlier` are fetched too if it is in that commit's history: a task may have begun there, on another machine.
    """
    await fetch_tags(bare, remote)  # every time: a release is tagged after its commit is pushed
    if earlier and not _record(bare, earlier).exists() and earlier in await bare.history([commit]):
        await _fetch_parts(bare, remote, earlier)
    record = _record(bare, commit)
    # A host that does not answer would otherwise hold up every forge sync.
    is_recent = record.exists() and not remote.is_local and time.time() - record.stat().st_mtime < RETRY_SECONDS
    if not record.exists() or (missing_parts(bare, commit) and not is_recent):
        await _fetch_parts(bare, remote, commit)
    return missing_parts(bare, commit)


def missing_parts(bare: Bare, commit: str) -> tuple[str, ...]:
    """The warnings from the last `fetch_whole` of that commit."""
    record = _record(bare, commit)
    return tuple(json.loads(record.read_bytes())) if record.exists() else ()


async def fetch_branch(bare: Bare, remote: Remote, branch: str) -> str | None:
    """Fetches a task's branch and its LFS objects. It follows no URL that the branch names."""
    commit = await bare.fetch(remote, branch)
    if commit and await uses_lfs(bare, commit):
        await _Fetch().lfs(bare, remote, commit, folder="")
    return commit


async def _fetch_parts(bare: Bare, remote: Remote, commit: str) -> None:
    fetch = _Fetch()
    await fetch.parts(bare, remote, commit, folder="", depth=0)
    write_atomically(_record(bare, commit), json.dumps(fetch.warnings).encode())


def _record(bare: Bare, commit: str) -> Path:
    return bare.path / "whole" / f"{commit}.json"


@dataclass
class _Fetch:
    """One walk through a commit and its submodules."""

    warnings: list[str] = field(default_factory=list)
    count: int = 0

    async def parts(self, bare: Bare, remote: Remote, commit: str, *, folder: str, depth: int) -> None:
        if await uses_lfs(bare, commit):
            name_server(bare.lfs, (await bare.read_config(commit, ".lfsconfig")).get("lfs.url", ""))
            await self.lfs(bare, remote, commit, folder=folder)
        for submodule in await list_submodules(bare, commit):
            path, module = join(folder, submodule.path), bare.submodule(submodule.name)
            self.count += 1
            if self.count > MAX_SUBMODULES:
                if self.count == MAX_SUBMODULES + 1:
                    self._warn(f"Only {MAX_SUBMODULES} submodules are fetched, so {path} and those after it are empty.")
            elif depth == MAX_DEPTH:
                self._warn(f"The submodule {path} is empty: it is nested more than {MAX_DEPTH} deep.")
            elif source := await self._submodule(module, remote, submodule, path):
                await self.parts(module, source, submodule.commit, folder=path, depth=depth + 1)

    async def lfs(self, bare: Bare, remote: Remote, commit: str, *, folder: str) -> None:
        files, cause = await lfs_files(bare, commit), f"{remote.url} does not have them."
        try:
            if sum(pointer.size for pointer in set(files.values())) > MAX_LFS_BYTES:
                raise Problem(f"Together they are larger than {MAX_LFS_BYTES // 10**9} GB.")
            await download(bare.lfs, remote, set(files.values()))
        except Problem as problem:
            named = (await bare.read_config(commit, ".lfsconfig")).get("lfs.url", remote.url)
            _raise_outage(problem, named, remote)
            cause = str(problem)
        if missing := [join(folder, path) for path, pointer in files.items() if not bare.lfs.has(pointer)]:
            more = f" and {len(missing) - MAX_FILES_NAMED} more" if len(missing) > MAX_FILES_NAMED else ""
            names = ", ".join(missing[:MAX_FILES_NAMED]) + more
            self._warn(f"These LFS files hold a pointer in place of their content: {names}. {cause}")

    async def _submodule(self, module: Bare, parent: Remote, submodule: Submodule, path: str) -> Remote | None:
        """Fetches the submodule's commit and tags, and returns the remote that had them."""
        url = ""
        try:
            if not submodule.is_safe:
                raise Problem("Its name or path is not a plain relative one.")
            if parent.is_local and (local := await _fetch_from_checkout(module, parent, submodule)):
                return local
            remote = await remote_at(url := web_url(submodule.url, parent), parent)
            await module.fetch_commit(remote, submodule.commit)
            await fetch_tags(module, remote)
        except Problem as problem:
            _raise_outage(problem, url, parent)
            cause = f"{url} is private or gone." if isinstance(problem, BadCredentials) else str(problem)
            advice = f" Run `git submodule update --init --recursive` in {parent.url}." if parent.is_local else ""
            if not await module.holds(submodule.commit):
                self._warn(f"The submodule {path} is empty.{advice} {cause}")
            else:
                self._warn(f"The submodule {path} may lack tags, LFS files and submodules of its own. {cause}")
            return None
        return remote

    def _warn(self, text: str) -> None:
        """Names and servers' words are untrusted, so a warning is one short line with no control characters."""
        printable = "".join(character if character.isprintable() else " " for character in text)
        self.warnings.append(printable[:MAX_WARNING_CHARACTERS])


async def _fetch_from_checkout(module: Bare, checkout: Remote, submodule: Submodule) -> Remote | None:
    """Takes a submodule from the user's own copy of it, if there is one with its commit."""
    root = Path(checkout.url).resolve()
    work_tree, stored = root / submodule.path, await git_folder(checkout.url) / "modules" / submodule.name
    is_checked_out = work_tree.resolve() == work_tree and (work_tree / ".git").exists()
    if is_checked_out or stored.is_dir():
        remote = Remote(url=str(work_tree if is_checked_out else stored))
        with suppress(Problem):
            await module.fetch_commit(remote, submodule.commit)
            await fetch_tags(module, remote)
            return remote
    return None


def _raise_outage(problem: Problem, url: str, remote: Remote) -> None:
    """Raises the problem if the forge is down, so the task waits for it. Another host may be gone for good."""
    if isinstance(problem, Unavailable) and is_on_forge(url, remote):
        raise problem
