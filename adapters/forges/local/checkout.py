"""Reading the user's own git checkout. Nothing here changes its files or branches."""

import os
import subprocess
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path

from a2d2.domain.errors import Problem
from a2d2.domain.forge.refs import Repository


@dataclass(frozen=True)
class Checkout:
    path: Path

    @property
    def repository(self) -> Repository:
        digest = sha256(os.fsencode(self.path)).hexdigest()[:8]
        return Repository(kind="local", url=str(self.path), owner=digest, name=self.path.name)

    def git(self, *arguments: str, stdin: str = "") -> str:
        result = self._run(arguments, stdin)
        if result.returncode:
            raise self._failure(result)
        return os.fsdecode(result.stdout).removesuffix("\n")

    def ask(self, *arguments: str) -> str | None:
        """Runs a git command that answers "no" or "none" with exit code 1."""
        result = self._run(arguments)
        if result.returncode > 1:
            raise self._failure(result)
        return None if result.returncode else os.fsdecode(result.stdout).removesuffix("\n")

    def root(self) -> Path | None:
        result = self._run(("rev-parse", "--show-toplevel"))
        if b"safe.directory" in result.stderr:  # it is a checkout, but another user's, and git names the fix
            raise self._failure(result)
        return None if result.returncode else Path(os.fsdecode(result.stdout).removesuffix("\n"))

    def common_folder(self) -> Path:
        """The .git folder that all work trees of the checkout share."""
        return self.path / self.git("rev-parse", "--git-common-dir")

    def branches(self) -> dict[str, str]:
        """The commit at the tip of each branch."""
        listing = self.git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        return {name: sha for name, _, sha in (line.rpartition(" ") for line in listing.split("\n") if line)}

    def renamed(self, branch: str) -> str | None:
        """The present name of a branch that `git branch --move` renamed. Its reflog moves with it, and says so."""
        branches = self.branches()
        if branch in branches or not branches:
            return None
        renaming = f"--grep-reflog=Branch: renamed refs/heads/{branch} to "
        entry = self.git("reflog", "show", "--no-show-signature", "-F", renaming, "--format=%gD", "-1", "--branches")
        return entry.rpartition("@{")[0].removeprefix("refs/heads/") or None

    def contains(self, base: str, head: str) -> bool:
        """Whether one commit has another's changes: by fast-forward, merge, squash or rebase."""
        if not self.ask("rev-parse", "--quiet", "--verify", f"{head}^{{commit}}"):
            return False
        fork = self.ask("merge-base", base, head)
        if fork in (None, head):
            return fork == head
        paths = self.git("diff-tree", "-r", "--name-only", "-z", fork, head).split("\0")[:-1]
        landed = self._patch_ids(self.git("rev-list", f"{fork}..{base}"), paths)
        squashed = self._patch_ids(f"{head} {fork}", paths)
        rebased = self._patch_ids(self.git("rev-list", f"{fork}..{head}"), paths)
        return any(patches and patches <= landed for patches in (squashed, rebased))

    def _patch_ids(self, commits: str, paths: list[str]) -> set[str]:
        """Computes patch IDs. Each line of input is a commit, and optionally the parent to compare it with."""
        # Without context lines, a patch keeps its ID when the base has changed the lines beside it.
        patches = self.git("diff-tree", "--stdin", "-p", "-U0", "--full-index", "--", *paths, stdin=commits + "\n")
        return set(self.git("patch-id", "--stable", stdin=patches + "\n").split()[::2])

    def _run(self, arguments: tuple[str, ...], stdin: str = "") -> subprocess.CompletedProcess[bytes]:
        command = ["git", "-C", str(self.path), "--literal-pathspecs", *arguments]
        try:
            return subprocess.run(command, input=os.fsencode(stdin), capture_output=True, check=False)
        except FileNotFoundError:
            raise Problem("git is not on PATH. Install it, then try again.") from None

    def _failure(self, result: subprocess.CompletedProcess[bytes]) -> Problem:
        return Problem(f"git cannot read the checkout {self.path}: {result.stderr.decode(errors='replace').strip()}")
