"""a2d2's own copy of a repository: the only place that fetches and pushes, and so the only one with a token.

Every ref here gets a new name and is never moved. Tasks then need no lock, and a killed git leaves none in the way.
"""

import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryFile, mkdtemp
from typing import NamedTuple
from urllib.parse import quote
from uuid import uuid4

from a2d2.adapters.forges.forge import Remote
from a2d2.adapters.git.diff_format import DIFF, MAX_DIFF_BYTES, diff_text
from a2d2.adapters.git.host import DURABLE, GitResult, run_git
from a2d2.adapters.git.identity import Identity
from a2d2.adapters.git.lfs import LfsStore, Pointer, find_pointers, new_blobs_arguments
from a2d2.adapters.git.lfs_transfer import upload
from a2d2.adapters.git.reaching import aimed_at
from a2d2.adapters.git.remote_failures import remote_failure
from a2d2.adapters.git.remotes import follow_redirects
from a2d2.config.home import Home
from a2d2.domain.errors import BadCredentials, ContentRefused, Fault, NotFound, Problem, Unavailable
from a2d2.domain.forge.push_refusals import content_refusal, is_in_merge_queue, tidy
from a2d2.domain.forge.refs import Repository

MAX_FILE_BYTES = 1_000_000
MAX_FOLDER_BYTES = 20_000_000
MAX_FOLDER_FILES = 2_000
MAX_LOG_LINE_CHARACTERS = 200
OPTIONS = (
    *("-c", "core.hooksPath=/dev/null", "-c", "gc.autoDetach=false", "-c", "maintenance.autoDetach=false"),
    *DURABLE,
    *("-c", "http.lowSpeedLimit=1", "-c", "http.lowSpeedTime=120"),
)
FETCH = ("fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--update-shallow", "--")
# Merges ignore the user's drivers and styles. A guess at a moved folder can conflict without naming any file.
MERGE = (
    *("-c", "core.attributesFile=/dev/null", "-c", "merge.default=text", "-c", "merge.conflictStyle=merge"),
    *("-c", "merge.directoryRenames=false", "merge-tree", "--write-tree", "--no-messages", "-z"),
)
REDIRECTED = re.compile(r"returned error: 30[12378]")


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

    @property
    def lfs(self) -> LfsStore:
        return LfsStore(self.path / "lfs")

    def submodule(self, name: str) -> "Bare":
        """The bare repository of a submodule. Its name is untrusted, so it is no part of the path."""
        return Bare(self.path / "modules" / sha256(name.encode()).hexdigest()[:16])

    async def branches(self, remote: Remote) -> dict[str, str]:
        """The commit at the tip of each of the remote's branches, by name."""
        listing = await self.call(remote, "ls-remote", "--heads", "--", remote.url)
        tips = (line.partition("\trefs/heads/") for line in listing.text.split("\n") if line)
        return {name: commit for commit, _, name in tips}

    async def fetch(self, remote: Remote, branch: str) -> str | None:
        """Fetches a branch. Returns its commit, or None if there is no such branch."""
        commit = (await self.branches(remote)).get(branch)
        if commit is None or await self.holds(commit):
            return commit
        ref = f"refs/fetched/{uuid4().hex}"
        await self.call(remote, *FETCH, remote.url, f"refs/heads/{branch}:{ref}")
        return (await self.git("rev-parse", "--verify", ref)).text

    async def fetch_commit(self, remote: Remote, commit: str) -> None:
        if await self.holds(commit):
            return
        ref = f"refs/fetched/{uuid4().hex}"
        try:
            await self.call(remote, *FETCH, remote.url, f"{commit}:{ref}")
        except Fault:  # some servers give out only what a ref points at
            await self.call(remote, *FETCH, remote.url, f"refs/heads/*:{ref}-heads/*", f"refs/tags/*:{ref}-tags/*")
            if (await self._run("update-ref", ref, f"{commit}^{{commit}}")).exit_code:
                raise NotFound(f"{remote.url} has no commit {commit[:12]}.") from None

    async def push(self, remote: Remote, commit: str, branch: str) -> None:
        """Pushes the commit to the branch. It uploads the commit's new LFS objects first, as git does."""
        await self.git("cat-file", "-e", f"{commit}^{{commit}}")  # an empty one would delete the branch
        if self.lfs.path.exists():
            await upload(self.lfs, remote, await self.new_pointers(commit))
        options = ("--porcelain", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
        reply = await self._reach(remote, "push", *options, "--", remote.url, f"{commit}:refs/heads/{branch}")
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
        if is_in_merge_queue(reply.complaint):
            raise Unavailable(
                f"{branch} takes no push while its pull request is in the merge queue. "
                "To have the new commit in it, remove it from the queue."
            )
        refusal = re.search(r"\[remote rejected\] \((.*)\)", reply.text)
        if words := content_refusal(refusal[1] if refusal else "", reply.complaint):
            raise ContentRefused(f"{remote.url} refused the push to {branch}:\n{words}")
        if refusal:
            kind = Fault if re.search("failed to update ref|cannot lock ref", refusal[1]) else Problem
            raise kind(f"{remote.url} refused the push to {branch}: {refusal[1]}\n{tidy(reply.complaint)}")
        raise remote_failure(remote, reply)

    async def takes_pushes(self, remote: Remote, commit: str, branch: str) -> bool:
        """Whether the remote lets the token begin a push. Nothing is sent."""
        options = ("--dry-run", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
        reply = await self._reach(remote, "push", *options, "--", remote.url, f"{commit}:refs/heads/{branch}")
        return not (reply.exit_code and isinstance(remote_failure(remote, reply), BadCredentials))

    async def list_files(self, commit: str, folder: str = "") -> dict[str, Blob]:
        """The commit's regular files, by their paths within the folder."""
        prefix = f"{folder}/" if folder else ""
        listing = await self.git("ls-tree", "-r", "-l", "-z", commit, "--", prefix or ".")
        rows = (entry.split("\t", 1) for entry in listing.text.split("\0") if entry.startswith("100"))
        return {path.removeprefix(prefix): Blob(facts.split()[2], int(facts.split()[3])) for facts, path in rows}

    async def read_files(self, files: Mapping[str, Blob]) -> dict[str, bytes]:
        wanted = "".join(f"{blob.id}\n" for blob in files.values())
        data = (await self.git("cat-file", "--batch", stdin=wanted.encode())).data
        contents, end = {}, -1
        for path, blob in files.items():
            start = data.index(b"\n", end + 1) + 1
            contents[path] = data[start : (end := start + blob.size)]
        return contents

    async def read_folder(self, commit: str, folder: str, *, only: re.Pattern[str]) -> dict[str, bytes]:
        """Reads the folder's regular files whose paths match `only`. The others count towards no limit."""
        listed = await self.list_files(commit, folder)
        # Git stores any name that it is given, and callers make files of these.
        files = {path: blob for path, blob in listed.items() if only.fullmatch(path) and ".." not in path.split("/")}
        _check_sizes(folder, {path: blob.size for path, blob in files.items()})
        return await self.read_files(files)

    async def read_config(self, commit: str, file: str) -> dict[str, str]:
        """The settings in a file such as .gitmodules, by key. There are none if it is absent or malformed."""
        reply = await self._run("config", "--no-includes", "--null", "--list", "--blob", f"{commit}:{file}")
        entries = (entry.partition("\n") for entry in reply.text.split("\0")[:-1])
        return {} if reply.exit_code else {key: value for key, _, value in entries}

    async def new_pointers(self, commit: str) -> set[Pointer]:
        """The LFS pointers in the part of the commit's history that was not fetched."""
        blobs = await self.git(*new_blobs_arguments(commit, beyond=["--glob=refs/fetched/*"]))
        return find_pointers((await self.git("cat-file", "--batch", stdin=blobs.data)).data)

    async def changed_files(self, a: str, b: str) -> list[str]:
        """The files that differ between two commits. A renamed file is listed under both names."""
        return (await self.git("diff-tree", "-r", "--name-only", "--no-renames", "-z", a, b)).text.split("\0")[:-1]

    async def diff(self, a: str, b: str, *, paths: Sequence[str] = ()) -> str:
        only = [f":(literal){path}" for path in paths]
        with TemporaryFile() as file:
            self._require(await run_git("--git-dir", self.path, *DIFF, a, b, "--", *only, stdout=file))
            file.seek(0)
            return diff_text(file.read(MAX_DIFF_BYTES + 1))

    async def contains(self, commit: str, ancestor: str) -> bool:
        return not (await self.ask("merge-base", "--is-ancestor", ancestor, commit)).exit_code

    async def history(self, commits: Sequence[str]) -> set[str]:
        return set((await self.git("rev-list", *commits)).text.split())

    async def merge_base(self, a: str, b: str) -> str | None:
        return (await self.ask("merge-base", a, b)).text or None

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
        """Makes a commit, dated as its latest parent so that making it again gives the same ID."""
        times = await self.git("rev-list", "--no-walk", "--no-commit-header", "--format=%ct", *parents)
        facts = {"NAME": author.name, "EMAIL": author.email, "DATE": f"@{max(map(int, times.text.split()))} +0000"}
        env = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in facts.items()}
        arguments = ("-c", "i18n.commitEncoding=UTF-8", "commit-tree", *(f"-p{parent}" for parent in parents), tree)
        commit = self._require(await self._run(*arguments, env=env, stdin=message.encode())).text
        if not await self.holds(commit):
            await self.git("update-ref", f"refs/kept/{uuid4().hex}", commit)
        return commit

    async def log(self, commit: str, *, beyond: Sequence[str], limit: int) -> list[str]:
        """The latest commits that `beyond` lack, oldest first, each as "sha author: subject"."""
        form = ("--no-commit-header", "--encoding=UTF-8", "--abbrev=12", "--format=%h %an: %s")
        reply = await self.git("rev-list", *form, "--topo-order", "--reverse", f"-n{limit}", commit, "--not", *beyond)
        return [" ".join(line.split())[:MAX_LOG_LINE_CHARACTERS] for line in reply.text.split("\n") if line]

    async def write_pack(self, tips: Sequence[str], file: Path, *, beyond: Sequence[str]) -> None:
        """Writes a pack of the history of these commits or tags, without that of `beyond`."""
        revisions = "".join(f"{line}\n" for line in (*tips, *(f"^{commit}" for commit in beyond)))
        arguments = ("pack-objects", "--quiet", "--revs", "--delta-base-offset", "--stdout")
        with file.open("xb") as pack:
            self._require(await run_git("--git-dir", self.path, *arguments, stdin=revisions.encode(), stdout=pack))

    def shallow_commits(self) -> bytes:
        """Where the history is cut off, if it came from a shallow checkout."""
        return file.read_bytes() if (file := self.path / "shallow").exists() else b""

    async def take_bundle(self, file: Path, ref: str, commit: str) -> None:
        if not await self.holds(commit):
            await self.git("-c", "fetch.fsckObjects=true", *FETCH, str(file), f"{ref}:refs/kept/{uuid4().hex}")

    async def holds(self, commit: str) -> bool:
        """Whether the commit and all of its history are here. Only a ref proves that."""
        return self.path.exists() and bool((await self._run("for-each-ref", "--count=1", f"--points-at={commit}")).data)

    async def call(self, remote: Remote, *arguments: str, stdin: bytes = b"") -> GitResult:
        reply = await self._reach(remote, *arguments, stdin=stdin)
        if reply.exit_code:
            raise remote_failure(remote, reply)
        return reply

    async def _reach(self, remote: Remote, *arguments: str, stdin: bytes = b"") -> GitResult:
        """Runs git against the remote, and again against its new address if it has moved."""
        words, env = aimed_at(remote, arguments)
        reply = await self._run(*words, env=env, stdin=stdin)
        if not (reply.exit_code and REDIRECTED.search(reply.complaint)):
            return reply
        moved = await follow_redirects(remote)
        words, env = aimed_at(moved, [moved.url if word == remote.url else word for word in arguments])
        return await self._run(*words, env=env, stdin=stdin)

    async def ask(self, *arguments: str) -> GitResult:
        """Runs a git command whose exit code 1 means "no", not failure."""
        reply = await self._run(*arguments)
        return reply if reply.exit_code == 1 else self._require(reply)

    async def git(self, *arguments: str, env: Mapping[str, str] = {}, stdin: bytes = b"") -> GitResult:
        return self._require(await self._run(*arguments, env=env, stdin=stdin))

    async def _run(self, *arguments: str, env: Mapping[str, str] = {}, stdin: bytes = b"") -> GitResult:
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

    def _require(self, reply: GitResult) -> GitResult:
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
