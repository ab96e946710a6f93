"""Reads what the model has done in the clone's own .git: what it staged, committed and merged.

That .git may be broken, deleted or made to mislead. So git runs in the sandbox, with commands that start no hook or
filter, and can write only its answer. Where there is none, the answer is what a2d2 last put in that .git.
"""

import os
import re
import shlex
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from a2d2.adapters.git.shadow_repo import GIT, MAX_LISTING_BYTES, Change, ShadowRepo, parse_changes
from a2d2.adapters.git.state import WorkspaceState
from a2d2.adapters.sandbox.sandbox import Sandbox
from a2d2.adapters.sandbox.shell import Shell

TIMEOUT_SECONDS = 120
MAX_COMMITS = 200
MAX_MESSAGE_CHARACTERS = 20_000
STASH = "refs/stash"
COMMIT = re.compile(r"\0([<>])([0-9a-f]{40})\n([^\0]*)")


@dataclass(frozen=True)
class History:
    """The model's history, compared with the workspace's head. Messages are by commit, oldest first."""

    made: dict[str, str]
    dropped: dict[str, str]
    """The head's commits that the model has amended, rebased or reset away."""
    base: str | None
    """The newest commit of the base branch that the model says it has, by a merge that may not be committed yet."""


class ModelGit:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._shadow_repo = ShadowRepo(sandbox)

    async def staged(self, state: WorkspaceState, commit: str) -> list[Change]:
        """How the index differs from the commit, apart from the files in conflict."""
        diff = _git(
            ".git", "diff-index", "--cached", "-z", "--no-renames", "--diff-filter=u", "--ignore-submodules=none"
        )
        # To git, a missing index is one from which every file was removed.
        listing = None if state.git_is_outdated else await self._read(f"test -f .git/index && {diff} {commit} --")
        if listing is not None:
            return parse_changes(listing)
        return [] if commit == state.shown else await self._shadow_repo.changes(commit, state.shown)

    async def unmerged(self, state: WorkspaceState) -> set[str]:
        listing = None if state.git_is_outdated else await self._read(_git(".git", "ls-files", "--unmerged", "-z"))
        return {entry.partition("\t")[2] for entry in (listing or "").split("\0")[:-1]}

    async def stashes(self) -> list[str]:
        return [] if await self._read(_git(".git", "rev-parse", "--verify", STASH)) is None else [STASH]

    async def history(self, state: WorkspaceState) -> History:
        text = None if state.git_is_outdated else await self._read(_history(state, ".git", "HEAD"))
        text = text or await self._read(_history(state, str(self._shadow_repo.path), state.unkept or state.head)) or ""
        sides: dict[str, dict[str, str]] = {"<": {}, ">": {}}
        for side, commit, message in COMMIT.findall(text):
            readable = message.encode(errors="surrogateescape").decode(errors="replace")
            sides[side][commit] = readable.strip()[:MAX_MESSAGE_CHARACTERS]
        base = re.match("[0-9a-f]{40}", text)
        return History(made=sides[">"], dropped=sides["<"], base=base[0] if base else None)

    async def _read(self, script: str) -> str | None:
        """The script's exact output, or None if it fails."""
        with TemporaryDirectory(dir=self._shadow_repo.path, prefix="scratch-", ignore_cleanup_errors=True) as name:
            shell, result = Shell(replace(self._sandbox, also_writable=(Path(name),))), Path(name, "out")
            output = await shell.run(f"({script}) >{shlex.quote(str(result))}", timeout_seconds=TIMEOUT_SECONDS)
            if output.exit_code != 0:
                return None
            with os.fdopen(os.open(result, os.O_RDONLY | os.O_NOFOLLOW), "rb") as file:
                size = os.fstat(file.fileno()).st_size
                return file.read(size).decode(errors="surrogateescape") if size <= MAX_LISTING_BYTES else None


def _history(state: WorkspaceState, folder: str, tip: str) -> str:
    """A script that prints the merge base with the base branch, and then the commits on either side."""
    merging = _git(folder, "rev-parse", "--quiet", "--verify", "MERGE_HEAD")
    form = ("--no-commit-header", "--encoding=UTF-8", "--format=%x00%m%H%n%B", "--topo-order", "--reverse")
    commits = (f"-n{MAX_COMMITS}", f"{state.head}...{tip}", "--not", *state.bases, "--")
    return (
        f"{_git(folder, 'merge-base', state.bases[-1], tip)} $({merging}); echo; "
        f"{_git(folder, 'rev-list', '--left-right', *form, *commits)}"
    )


def _git(folder: str, *arguments: str) -> str:
    return shlex.join([*GIT, "--no-replace-objects", f"--git-dir={folder}", *arguments])
