"""The product's own copy of a repository: the only place that fetches and pushes, and so the only one with a token.

Every ref here gets a new name and is never moved. Tasks then need no lock, and a killed git leaves none in the way.
"""

import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile, mkdtemp
from typing import NamedTuple
from urllib.parse import quote
from uuid import uuid4

from a2d2.adapters.forges.forge import Remote
from a2d2.adapters.git.diffs import DIFF, MAX_DIFF_BYTES, diff_text
from a2d2.adapters.git.host import Reply, run_git
from a2d2.adapters.git.identity import Identity
from a2d2.config.home import Home
from a2d2.domain.errors import BadCredentials, Fault, NotFound, Problem, Unavailable
from a2d2.domain.refs import Repository

MAX_FILE_BYTES = 1_000_000
MAX_FOLDER_BYTES = 20_000_000
MAX_FOLDER_FILES = 2_000
MAX_LOG_LINE_CHARACTERS = 200
OPTIONS = (
    *("-c", "core.hooksPath=/dev/null", "-c", "gc.autoDetach=false", "-c", "maintenance.autoDetach=false"),
    *("-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=120"),
)
FETCH = ("fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--update-shallow", "--")
# The user's own drivers and styles stay out of it. A guess at a moved folder can conflict without naming any file.
MERGE = (
    *("-c", "core.attributesFile=/dev/null", "-c", "merge.default=text", "-c", "merge.conflictStyle=merge"),
    *("-c", "merge.directoryRenames=false", "merge-tree", "--write-tree", "--no-messages", "-z"),
)
REFUSED = re.compile(r"Authentication failed|could not read (Username|Password)|returned error: 40[13]|HTTP 40[13]")
MISSING = re.compile(r"repository .*not found|does not appear to be a git repository", re.IGNORECASE)
UNREACHABLE = re.compile(
    r"Could not resolve|Failed to connect|Couldn't connect|Connection (refused|reset)|timed out|too slow|Empty reply"
    r"|(returned error:|HTTP) (5\d\d|429|408)|early EOF|unexpected disconnect|(Recv|Send) failure|transfer closed"
    r"|non-properly terminated|SSL_ERROR_SYSCALL|RPC failed; curl (18|52|55|56|92)"
)


class NotFastForward(Problem):
    """The branch has commits that the pushed one lacks."""


class Blob(NamedTuple):
    id: str
    size: int


@dataclass(frozen=True)
class Merge:
    tree: str
    """With markers in the text files that conflict."""
    stages: list[str]
    """Index entries for each side of the files that conflict."""

    @property
    def conflicts(self) -> list[str]:
        return list(dict.fromkeys(entry.partition("\t")[2] for entry in self.stages))


def open_bare(home: Home, repository: Repository) -> "Bare":
    return Bare(home.repositories / f"{quote(repository.key, safe='/')}.git")


@dataclass(frozen=True)
class Bare:
    path: Path

    async def branches(self, remote: Remote) -> dict[str, str]:
        """The commit at the tip of each."""
        listing = await self._call(remote, "ls-remote", "--heads", "--", remote.url)
        tips = (line.partition("\trefs/heads/") for line in listing.text.split("\n") if line)
        return {name: commit for commit, _, name in tips}

    async def fetch(self, remote: Remote, branch: str) -> str | None:
        """The branch's commit, or None if there is no such branch."""
        commit = (await self.branches(remote)).get(branch)
        if commit is None or await self._holds(commit):
            return commit
        ref = f"refs/fetched/{uuid4().hex}"
        await self._call(remote, *FETCH, remote.url, f"refs/heads/{branch}:{ref}")
        return (await self._git("rev-parse", "--verify", ref)).text

    async def push(self, remote: Remote, commit: str, branch: str) -> None:
        await self._git("cat-file", "-e", f"{commit}^{{commit}}")  # an empty one would delete the branch
        options = ("--porcelain", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
        reply = await self._run("push", *options, "--", remote.url, f"{commit}:refs/heads/{branch}", env=remote.env)
        if not reply.exit_code:
            return
        if re.search(r"\[rejected\] \((non-fast-forward|fetch first)\)", reply.text):
            # An earlier attempt may have pushed it, and a person built on it since.
            tip = await self.fetch(remote, branch)
            if tip and await self.contains(tip, commit):
                return
            raise NotFastForward(f"{branch} has commits that this task lacks, so nothing was pushed.")
        if "branch is currently checked out" in reply.text:
            raise Problem(f"{branch} is checked out in {remote.url}. Switch to another branch there, then resume.")
        if refusal := re.search(r"\[remote rejected\] \((.*)\)", reply.text):
            kind = Fault if re.search("failed to update ref|cannot lock ref", refusal[1]) else Problem
            raise kind(f"{remote.url} refused the push to {branch}: {refusal[1]}\n{reply.complaint}")
        raise _remote_failure(remote, reply)

    async def list_files(self, commit: str, folder: str = "") -> dict[str, Blob]:
        """Its regular files, by their paths within the folder."""
        prefix = f"{folder}/" if folder else ""
        listing = await self._git("ls-tree", "-r", "-l", "-z", commit, "--", prefix or ".")
        rows = (entry.split("\t", 1) for entry in listing.text.split("\0") if entry.startswith("100"))
        return {path.removeprefix(prefix): Blob(facts.split()[2], int(facts.split()[3])) for facts, path in rows}

    async def read_files(self, files: Mapping[str, Blob]) -> dict[str, bytes]:
        wanted = "".join(f"{blob.id}\n" for blob in files.values())
        data = (await self._git("cat-file", "--batch", stdin=wanted.encode())).data
        contents, end = {}, -1
        for path, blob in files.items():
            start = data.index(b"\n", end + 1) + 1
            contents[path] = data[start : (end := start + blob.size)]
        return contents

    async def read_folder(self, commit: str, folder: str, *, only: re.Pattern[str]) -> dict[str, bytes]:
        """Its regular files whose paths within it match, by those paths. The others count towards no limit."""
        listed = await self.list_files(commit, folder)
        # Git stores any name that it is given, and callers make files of these.
        files = {path: blob for path, blob in listed.items() if only.fullmatch(path) and ".." not in path.split("/")}
        _check_sizes(folder, {path: blob.size for path, blob in files.items()})
        return await self.read_files(files)

    async def changed_files(self, a: str, b: str) -> list[str]:
        """A renamed file is listed under both names."""
        return (await self._git("diff-tree", "-r", "--name-only", "--no-renames", "-z", a, b)).text.split("\0")[:-1]

    async def diff(self, a: str, b: str, *, paths: Sequence[str] = ()) -> str:
        only = [f":(literal){path}" for path in paths]
        with TemporaryFile() as file:
            self._require(await run_git("--git-dir", self.path, *DIFF, a, b, "--", *only, stdout=file))
            file.seek(0)
            return diff_text(file.read(MAX_DIFF_BYTES + 1))

    async def contains(self, commit: str, ancestor: str) -> bool:
        return not (await self._ask("merge-base", "--is-ancestor", ancestor, commit)).exit_code

    async def merge_base(self, a: str, b: str) -> str | None:
        return (await self._ask("merge-base", a, b)).text or None

    async def conflicts(self, a: str, b: str) -> list[str]:
        return (await self.merge(a, b)).conflicts

    async def merge(self, ours: str, theirs: str) -> Merge:
        reply = await self._run(*MERGE, ours, theirs)
        if reply.data:
            tree, *stages = reply.text.split("\0")[:-1]
            return Merge(tree, stages)
        if "unrelated histories" in reply.complaint:
            raise Problem(f"{ours[:12]} and {theirs[:12]} share no history, so they cannot be merged. Start anew.")
        if "usage: git merge-tree" in reply.complaint:
            raise Problem("Merging needs git 2.38 or later. Upgrade git, then resume.")
        raise Fault(f"git failed in {self.path}: {reply.complaint}")

    async def commit(self, tree: str, parents: Sequence[str], message: str, author: Identity) -> str:
        """It is dated as its latest parent, so making it again gives the same commit."""
        times = await self._git("rev-list", "--no-walk", "--no-commit-header", "--format=%ct", *parents)
        facts = {"NAME": author.name, "EMAIL": author.email, "DATE": f"@{max(map(int, times.text.split()))} +0000"}
        env = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in facts.items()}
        arguments = ("-c", "i18n.commitEncoding=UTF-8", "commit-tree", *(f"-p{parent}" for parent in parents), tree)
        commit = self._require(await self._run(*arguments, env=env, stdin=message.encode())).text
        if not await self._holds(commit):
            await self._git("update-ref", f"refs/kept/{uuid4().hex}", commit)
        return commit

    async def log(self, commit: str, *, beyond: Sequence[str], limit: int) -> list[str]:
        """The latest commits that `beyond` lack, oldest first, each as "sha author: subject"."""
        form = ("--no-commit-header", "--encoding=UTF-8", "--abbrev=12", "--format=%h %an: %s")
        reply = await self._git("rev-list", *form, "--topo-order", "--reverse", f"-n{limit}", commit, "--not", *beyond)
        return [" ".join(line.split())[:MAX_LOG_LINE_CHARACTERS] for line in reply.text.split("\n") if line]

    async def write_pack(self, commit: str, file: Path, *, beyond: str | None) -> None:
        """The commit's history, without that of `beyond`."""
        revisions = f"{commit}\n" + (f"^{beyond}\n" if beyond else "")
        arguments = ("pack-objects", "--quiet", "--revs", "--delta-base-offset", "--stdout")
        with file.open("xb") as pack:
            self._require(await run_git("--git-dir", self.path, *arguments, stdin=revisions.encode(), stdout=pack))

    def shallow_commits(self) -> bytes:
        """Where the history is cut off, if it came from a shallow checkout."""
        return file.read_bytes() if (file := self.path / "shallow").exists() else b""

    async def take_bundle(self, file: Path, ref: str, commit: str) -> None:
        if not await self._holds(commit):
            await self._git("-c", "fetch.fsckObjects=true", *FETCH, str(file), f"{ref}:refs/kept/{uuid4().hex}")

    async def _holds(self, commit: str) -> bool:
        """Only a ref proves that all of its history arrived."""
        return bool((await self._run("for-each-ref", "--count=1", f"--points-at={commit}")).data)

    async def _call(self, remote: Remote, *arguments: str) -> Reply:
        reply = await self._run(*arguments, env=remote.env)
        if reply.exit_code:
            raise _remote_failure(remote, reply)
        return reply

    async def _ask(self, *arguments: str) -> Reply:
        """For commands whose exit code 1 means "no"."""
        reply = await self._run(*arguments)
        return reply if reply.exit_code == 1 else self._require(reply)

    async def _git(self, *arguments: str, stdin: bytes = b"") -> Reply:
        return self._require(await self._run(*arguments, stdin=stdin))

    async def _run(self, *arguments: str, env: Mapping[str, str] = {}, stdin: bytes = b"") -> Reply:
        if not self.path.exists():
            await self._create()
        return await run_git("--git-dir", self.path, *OPTIONS, *arguments, env=env, stdin=stdin)

    async def _create(self) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        draft = Path(mkdtemp(dir=self.path.parent, prefix=".new-"))
        try:
            self._require(await run_git("init", "--quiet", "--bare", "--template=", draft))
            draft.rename(self.path)
        except OSError:
            if not self.path.exists():  # else another task was first
                raise
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def _require(self, reply: Reply) -> Reply:
        if reply.exit_code:
            raise Fault(f"git failed in {self.path}: {reply.complaint}")
        return reply


def _check_sizes(folder: str, sizes: dict[str, int]) -> None:
    for path, size in sizes.items():
        if size > MAX_FILE_BYTES:
            raise Problem(f"{folder}/{path} is larger than {MAX_FILE_BYTES:,} bytes. Shorten it.")
    if len(sizes) > MAX_FOLDER_FILES or sum(sizes.values()) > MAX_FOLDER_BYTES:
        raise Problem(
            f"{folder} holds more than {MAX_FOLDER_FILES:,} files or {MAX_FOLDER_BYTES:,} bytes. Move some out of it."
        )


def _remote_failure(remote: Remote, reply: Reply) -> Problem:
    said = reply.complaint
    if REFUSED.search(said):
        return BadCredentials(f"{remote.url} refused the token. It must be able to read and write the code.\n{said}")
    if UNREACHABLE.search(said):
        return Unavailable(f"git cannot reach {remote.url}: {said}")
    if MISSING.search(said):
        return NotFound(f"There is no repository at {remote.url}, or the token cannot see it.")
    return Fault(f"git failed with {remote.url}: {said}")
