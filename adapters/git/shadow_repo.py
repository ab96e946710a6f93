"""The shadow repository: a2d2's own git folder for a clone's work tree.

The clone's .git is the model's: its hooks, config, index and history may be anything. So commits, diffs and resets use
this second folder, which the model can only read. Git still runs in the sandbox: the work tree is the model's too.
"""

import asyncio
import os
import shlex
import shutil
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

from a2d2.adapters.git.bare import Bare
from a2d2.adapters.git.diff_format import DIFF, MAX_DIFF_BYTES, diff_text
from a2d2.adapters.git.host import DURABLE
from a2d2.adapters.git.identity import Identity
from a2d2.adapters.git.lfs import LfsStore, Pointer, filter_config, find_pointers, new_blobs_arguments
from a2d2.adapters.git.lfs_files import lfs_files, uses_lfs
from a2d2.adapters.git.messages import storable
from a2d2.adapters.git.tags import known_tags, reachable_tags
from a2d2.adapters.programs import ensure_program
from a2d2.adapters.sandbox.sandbox import Sandbox
from a2d2.adapters.sandbox.shell import Shell
from a2d2.config.files import write_atomically
from a2d2.domain.errors import Fault

TIMEOUT_SECONDS = 1800
MAX_LISTING_BYTES = 200_000_000
ABSENT = f"000000 {'0' * 40}"
EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
# The private home is the model's as well.
GIT = (
    *("env", "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=", "git"),
    *("-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"),
    *("-c", "core.excludesFile=/dev/null", "-c", "core.attributesFile=/dev/null"),
    *DURABLE,
)


@dataclass(frozen=True)
class Change:
    """A change to one path. Each side is a mode and an object ID, or ABSENT."""

    path: str
    old: str
    new: str

    @property
    def is_submodule(self) -> bool:
        return is_gitlink(self.old) and is_gitlink(self.new)

    @property
    def flips_executable(self) -> bool:
        """Whether it makes a file executable, or no longer so."""
        return is_file(self.new) and self.new.startswith("100755") != self.old.startswith("100755")


def changed_paths(changes: list[Change]) -> list[str]:
    return list(readable(change.path for change in changes))


def readable(paths: Iterable[str]) -> tuple[str, ...]:
    """The paths as text, with what is not UTF-8 replaced."""
    return tuple(path.encode(errors="surrogateescape").decode(errors="replace") for path in paths)


def is_file(side: str) -> bool:
    return side.startswith("100")


def is_gitlink(side: str) -> bool:
    return side.startswith("160000")


class ShadowRepo:
    def __init__(self, sandbox: Sandbox, folder: str = "") -> None:
        """`folder` is the path of a submodule. Those share the clone's objects, and each has an index of its own."""
        self.path = sandbox.folder / "ledger"  # the name in existing workspaces
        self.folder = folder
        self.lfs = LfsStore(self.path / "lfs")
        self.lfs_program = self.path / "git-lfs"
        suffix = f"-{sha256(folder.encode()).hexdigest()[:16]}" if folder else ""
        self.tags_file = self.path / f"tags{suffix}"
        self.excludes_file = self.path / f"excludes{suffix}"
        self.index_file = self.path / f"index{suffix}"
        self._clone = sandbox.clone / folder
        self._shell = Shell(replace(sandbox, also_writable=(self.path,)))

    async def create(self) -> None:
        self.path.mkdir()
        await self._run(shlex.join([*GIT, "init", "--quiet", "--bare", "--template=", str(self.path)]))

    async def receive(self, bare: Bare, commit: str, *, beyond: str | None) -> None:
        """Copies a commit and its LFS objects from the bare repository, unless they are here."""
        if (await self.git("cat-file", "--batch-check", stdin=f"{commit}\n")).endswith(" missing"):
            await self._receive_pack(bare, [commit], beyond=[beyond] if beyond else [])
        if await uses_lfs(bare, commit):
            await asyncio.to_thread(self.install_lfs)
            await asyncio.to_thread(self.lfs.copy_from, bare.lfs, (await lfs_files(bare, commit)).values())

    async def receive_tags(self, bare: Bare, commits: Sequence[str]) -> None:
        """Copies the tags in the history of these commits, and lists them in `tags_file` as `git show-ref` would."""
        tags, stamp = known_tags(bare), self.tags_file.with_suffix(".stamp")
        digest = sha256(repr((tags, commits)).encode()).hexdigest()
        if not (tags or self.tags_file.exists()) or (stamp.exists() and stamp.read_text() == digest):
            return
        if tags := await reachable_tags(bare, tags, commits):
            await self._receive_pack(bare, [tag.id for tag in tags], beyond=commits)
        write_atomically(self.tags_file, "".join(f"{tag.id} {tag.ref}\n" for tag in tags).encode())
        stamp.write_text(digest)

    async def send(self, bare: Bare, commit: str, *, beyond: Sequence[str]) -> None:
        await asyncio.to_thread(bare.lfs.copy_from, self.lfs, await self.new_pointers([commit], beyond=beyond))
        async with self.bundle(commit, beyond=beyond) as (file, ref):
            await bare.take_bundle(file, ref, commit)

    async def new_pointers(self, tips: Sequence[str], *, beyond: Sequence[str]) -> set[Pointer]:
        """The LFS pointers that these commits or trees have and `beyond` lack."""
        if not self.lfs_program.exists():
            return set()
        blobs = await self.git(*new_blobs_arguments(*tips, beyond=beyond))
        return find_pointers(_bytes(await self.git("cat-file", "--batch", stdin=f"{blobs}\n")))

    async def store(self, file: Path) -> str:
        """Stores the file's exact bytes, and returns them as one side of a Change."""
        return f"100644 {await self.git('hash-object', '-w', '--no-filters', str(file))}"

    @asynccontextmanager
    async def bundle(self, commit: str, *, beyond: Sequence[str]) -> AsyncIterator[tuple[Path, str]]:
        """Makes a temporary bundle of the commit. Yields its file, and the ref that the commit has in it."""
        ref = f"refs/kept/{uuid4().hex}"
        await self.git("update-ref", ref, commit)
        with self._scratch() as scratch:
            await self.git("bundle", "create", "--quiet", str(scratch / "bundle"), ref, "--not", *beyond)
            yield scratch / "bundle", ref

    async def untracked(self, commit: str) -> list[str]:
        with self.index() as index:
            await self.git("read-tree", "--reset", commit, index=index)
            return (await self.git("ls-files", "-z", "--others", "--directory", index=index)).split("\0")[:-1]

    async def check_out(self, current: str, wanted: str) -> None:
        """Turns the work tree from one tree into another. Files that are in neither stay."""
        with self.index() as index:
            await self.git("read-tree", "--reset", current, index=index)
            await self.git("read-tree", "--reset", "-u", wanted, index=index)
            index.replace(self.index_file)

    async def changes(self, old: str, new: str) -> list[Change]:
        return parse_changes(await self.git("diff-tree", "-r", "-z", "--no-renames", old, new))

    async def marked(self, old: str, new: str, labels: Sequence[str]) -> list[Change]:
        """The changes that bring in a conflict marker with one of these labels."""
        marker = f"^(<{{7,}}|>{{7,}}) ({'|'.join(labels)})"
        return parse_changes(await self.git("diff-tree", "-r", "-z", "--no-renames", "--text", f"-G{marker}", old, new))

    async def overlay(self, tree: str, entries: Mapping[str, str]) -> str:
        """That tree with some paths replaced, each by one side of a Change."""
        if not entries:
            return tree
        with self.index() as index:
            await self.git("read-tree", tree, index=index)
            await self.set_entries(index, entries)
            return await self.git("write-tree", index=index)

    async def set_entries(self, index: Path, entries: Mapping[str, str]) -> None:
        if lines := "".join(f"{entry}\t{path}\0" for path, entry in entries.items()):
            await self.git("update-index", "-z", "--index-info", stdin=lines, index=index)

    async def set_modes(self, changes: Sequence[Change]) -> None:
        """Gives the work tree's files the executable bits that these changes give them."""
        for mode, option in (("100755", "+x"), ("100644", "a-x")):
            if paths := [each.path for each in changes if each.flips_executable and each.new.startswith(mode)]:
                await self.on_files(f"chmod {option}", paths)

    async def on_files(self, command: str, paths: Sequence[str]) -> bytes:
        """Runs a command with these paths of the work tree as its arguments."""
        names = "".join(f"{self._clone}/{path}\0" for path in paths)
        return await self._read(f"xargs -0 {command}", names, MAX_LISTING_BYTES)

    async def gitlinks(self, commits: Sequence[str]) -> set[str]:
        """Where the submodules of these commits point, each as one side of a Change."""
        listings = [await self.git("ls-tree", "-r", "-d", "-z", commit) for commit in set(commits)]
        return {f"160000 {entry.split()[2]}" for each in listings for entry in each.split("\0") if is_gitlink(entry)}

    async def folders(self, tree: str) -> set[str]:
        return set((await self.git("ls-tree", "-r", "-d", "-z", "--name-only", tree)).split("\0")[:-1])

    async def commit(
        self, tree: str, parents: Sequence[str], message: str, author: Identity, *, repeatable: bool = False
    ) -> str:
        """Makes a commit. A `repeatable` one is dated as its first parent, so making it again gives the same ID."""
        date = await self.git("log", "-1", "--format=%cI", parents[0], "--") if repeatable else None
        arguments = ("commit-tree", *(f"-p{parent}" for parent in parents), tree)
        return await self.git(*arguments, stdin=storable(message), variables=author.variables(date))

    async def diff(self, old: str, new: str) -> str:
        return diff_text(await self._read(self._command(*DIFF, old, new), "", MAX_DIFF_BYTES + 1))

    def install_lfs(self) -> None:
        """Copies git-lfs here, where every kind of sandbox can see it."""
        if not self.lfs_program.exists():
            with self._scratch() as scratch:
                Path(shutil.copy(ensure_program("git-lfs"), scratch)).replace(self.lfs_program)

    async def git(
        self, *arguments: str, stdin: str = "", index: Path | None = None, variables: Mapping[str, str] = {}
    ) -> str:
        variables = {**variables, "GIT_INDEX_FILE": str(index)} if index else variables
        prefix = "".join(f"{name}={shlex.quote(value)} " for name, value in variables.items())
        data = await self._read(prefix + self._command(*arguments), stdin, MAX_LISTING_BYTES + 1)
        if len(data) > MAX_LISTING_BYTES:
            raise Fault(f"{self._clone} has too many changed files to list. Remove or ignore the generated ones.")
        return data.decode(errors="surrogateescape").removesuffix("\n")

    @contextmanager
    def index(self) -> Iterator[Path]:
        """Yields a private index, so no lock is needed. It starts as the last one, so git need not read every file."""
        with self._scratch() as scratch:
            with suppress(FileNotFoundError):
                # Git trusts only entries older than the index, and a hard link keeps its time exactly.
                os.link(self.index_file, scratch / "index", follow_symlinks=False)
            yield scratch / "index"

    async def _receive_pack(self, bare: Bare, tips: Sequence[str], *, beyond: Sequence[str]) -> None:
        with self._scratch() as scratch:
            await bare.write_pack(tips, scratch / "pack", beyond=beyond)
            if shallow := bare.shallow_commits():
                file = self.path / "shallow"
                lines = {*shallow.splitlines(True), *(file.read_bytes().splitlines(True) if file.exists() else ())}
                write_atomically(file, b"".join(sorted(lines)))
            await self._run(f"{self._command('index-pack', '--stdin')} <{shlex.quote(str(scratch / 'pack'))}")

    def _command(self, *arguments: str) -> str:
        lfs = filter_config(shlex.quote(str(self.lfs_program))) if self.lfs_program.exists() else {}
        options = (word for key, value in lfs.items() for word in ("-c", f"{key}={value}"))
        folders = ("-C", str(self._clone), f"--git-dir={self.path}", f"--work-tree={self._clone}")
        return shlex.join([*GIT, *options, *folders, *arguments])

    async def _read(self, command: str, stdin: str, limit_bytes: int) -> bytes:
        # The shell has no input, and cuts and decodes output, so exact bytes go through files.
        with self._scratch() as scratch:
            source, result = scratch / "in", scratch / "out"
            source.write_bytes(_bytes(stdin))
            await self._run(f"{command} <{shlex.quote(str(source))} >{shlex.quote(str(result))}")
            with os.fdopen(os.open(result, os.O_RDONLY | os.O_NOFOLLOW), "rb") as file:
                return file.read(min(limit_bytes, os.fstat(file.fileno()).st_size))

    async def _run(self, command: str) -> None:
        output = await self._shell.run(command, timeout_seconds=TIMEOUT_SECONDS)
        if output.exit_code != 0:
            raise Fault(f"git failed in {self._clone}: {output.text.strip() or 'it was stopped'}")

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        with TemporaryDirectory(dir=self.path, prefix="scratch-", ignore_cleanup_errors=True) as name:
            yield Path(name)


def parse_changes(listing: str) -> list[Change]:
    fields, changes = listing.split("\0")[:-1], []
    for facts, path in zip(fields[::2], fields[1::2], strict=True):
        old_mode, new_mode, old_id, new_id, _ = facts.removeprefix(":").split()
        changes.append(Change(path, f"{old_mode} {old_id}", f"{new_mode} {new_id}"))
    return changes


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
