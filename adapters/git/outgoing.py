"""Looks for what a commit should not take to the forge unasked: large files, very many files, credentials."""

import asyncio
import re
from collections import Counter
from collections.abc import AsyncGenerator, Collection, Iterable, Iterator, Sequence
from contextlib import aclosing
from hashlib import sha256
from typing import Literal, NamedTuple

from a2d2.adapters.git.bare import Bare, Blob
from a2d2.adapters.git.lfs import MAX_POINTER_BYTES, Pointer, find_pointers
from a2d2.domain.text.credentials import find_credentials
from a2d2.domain.value import Value

MAX_FILE_BYTES = 10_000_000
MAX_FILES = 500
MAX_CONCERNS_OF_A_KIND = 20
BATCH_BYTES = 8_000_000
MESSAGE_PATH = "(commit message)"
KEY_STORE = re.compile(r".*\.(p12|pfx|jks|keystore|ppk|kdbx)", re.IGNORECASE | re.DOTALL)
"""Files of keys that no pattern can see into."""


class Concern(Value):
    kind: Literal["large_file", "many_files", "credential"]
    id: str
    """The same for the same content or value, in whichever file or commit it is."""
    path: str
    """For many files, the folder that has most of them."""
    amount: int
    """A large file's bytes, the number of files, or a credential's line."""
    what: str = ""
    """The kind of a credential, and never its value."""
    has_more: bool = False
    """Whether more of this kind go unlisted. The ID then covers them, by changing with any change to the files."""


class _File(NamedTuple):
    path: str
    blob: Blob


class _Change(NamedTuple):
    """The IDs of a path's contents. One is all zeros where there is no file."""

    old: str
    new: str


async def inspect_outgoing(bare: Bare, commit: str, *, secrets: Collection[str]) -> tuple[Concern, ...]:
    """The concerns about what the commit has and none of its parents. A large file is not searched for credentials."""
    tree, *parents = (await bare.git("rev-parse", f"{commit}^{{tree}}", f"{commit}^@")).text.split()
    sides = [await _changes(bare, parent, commit) for parent in parents or [(await bare.git("mktree")).text]]
    paths = [path for path in sides[0] if all(path in side for side in sides)]
    written = [path for path in paths if sides[0][path].new.strip("0")]
    new = set((await bare.git("rev-list", "--objects", "--no-object-names", commit, "--not", *parents)).text.split())
    added = await _files(bare, [(path, blob) for path in written if (blob := sides[0][path].new) in new])
    replaced = await _files(bare, [(path, side[path].old) for side in sides for path in paths])
    credentials = await _new_credentials(bare, commit, added, replaced, secrets)
    return (*_bounded(credentials, tree), *_bounded(await _large_files(bare, added), tree), *_many_files(written))


async def _changes(bare: Bare, parent: str, commit: str) -> dict[str, _Change]:
    """Leaves out the files that were only moved. To find those that were also edited, git would read whole files."""
    listing = await bare.git("diff-tree", "-r", "-z", "--find-renames=100%", "--diff-filter=ADMT", parent, commit)
    fields = listing.text.split("\0")[:-1]
    return {path: _Change(*facts.split()[2:4]) for facts, path in zip(fields[::2], fields[1::2], strict=True)}


async def _files(bare: Bare, entries: Sequence[tuple[str, str]]) -> list[_File]:
    """One file for each ID that names a blob, under its first path."""
    path_of: dict[str, str] = {}
    for path, blob in entries:
        path_of.setdefault(blob, path)
    listing = await bare.git("cat-file", "--batch-check", stdin="".join(f"{blob}\n" for blob in path_of).encode())
    rows = (line.split() for line in listing.text.splitlines())
    return [_File(path_of[row[0]], Blob(row[0], int(row[2]))) for row in rows if row[1] == "blob"]


async def _large_files(bare: Bare, files: Sequence[_File]) -> list[Concern]:
    """The largest comes first."""
    sizes = {file: file.blob.size for file in files}
    for batch in _batches(file for file in files if file.blob.size < MAX_POINTER_BYTES):
        sizes |= {file: pointer.size for file, data in await _read(bare, batch) if (pointer := _pointer(data))}
    large = sorted((file for file in files if sizes[file] > MAX_FILE_BYTES), key=lambda file: -sizes[file])
    return [Concern(kind="large_file", id=_id(file.blob.id), path=file.path, amount=sizes[file]) for file in large]


async def _new_credentials(
    bare: Bare, commit: str, added: Sequence[_File], replaced: Sequence[_File], secrets: Collection[str]
) -> list[Concern]:
    """Those that the replaced and deleted files did not have, so that one which has only moved is no concern."""
    message = (await bare.git("cat-file", "commit", commit)).data.partition(b"\n\n")[2]
    found = {each.id: each for each in _credentials(MESSAGE_PATH, message, secrets)}
    known = None
    async with aclosing(_search(bare, added, secrets)) as concerns:
        async for concern in concerns:
            if known is None:  # most commits never get here
                known = {each.id async for each in _search(bare, replaced, secrets)}
            if concern.id not in known:
                found.setdefault(concern.id, concern)
            if len(found) > MAX_CONCERNS_OF_A_KIND:
                break
    return list(found.values())


async def _search(bare: Bare, files: Sequence[_File], secrets: Collection[str]) -> AsyncGenerator[Concern, None]:
    for batch in _batches(file for file in files if file.blob.size <= MAX_FILE_BYTES):
        contents = await _read(bare, batch)
        found = (each for file, data in contents for each in _credentials(file.path, _content(bare, data), secrets))
        while concern := await asyncio.to_thread(next, found, None):
            yield concern


def _credentials(path: str, data: bytes, secrets: Collection[str]) -> Iterator[Concern]:
    if KEY_STORE.fullmatch(path) and data:
        yield Concern(kind="credential", id=_id(sha256(data).hexdigest()), path=path, amount=1, what="key file")
    for each in find_credentials(data, secrets):
        yield Concern(kind="credential", id=_id(each.value), path=path, amount=each.line, what=each.kind)


def _batches(files: Iterable[_File]) -> Iterator[list[_File]]:
    batch: list[_File] = []
    size = 0
    for file in files:
        batch.append(file)
        if (size := size + file.blob.size) >= BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


async def _read(bare: Bare, files: Sequence[_File]) -> list[tuple[_File, bytes]]:
    contents = await bare.read_files({file.blob.id: file.blob for file in files})
    return [(file, contents[file.blob.id]) for file in files]


def _pointer(data: bytes) -> Pointer | None:
    is_pointer = len(data) < MAX_POINTER_BYTES and data.startswith(b"version ")
    return next(iter(find_pointers(data)), None) if is_pointer else None


def _content(bare: Bare, data: bytes) -> bytes:
    """A blob's bytes, or the first of the LFS object that it points to."""
    if (pointer := _pointer(data)) and bare.lfs.has(pointer):
        with bare.lfs.file(pointer).open("rb") as stream:
            return stream.read(MAX_FILE_BYTES)
    return data


def _many_files(paths: Sequence[str]) -> list[Concern]:
    if len(paths) <= MAX_FILES:
        return []
    folder, inside = "", list(paths)
    # The top folder that has most, then down for as long as one folder has more than half of those.
    while True:
        name, number = Counter(_next_folder(path, folder) for path in inside).most_common(1)[0]
        if not name or (folder and number * 2 <= len(inside)):
            break
        folder += name
        inside = [path for path in inside if path.startswith(folder)]
    identity = _id(str(len(paths) // MAX_FILES), *inside)
    return [Concern(kind="many_files", id=identity, path=folder.removesuffix("/") or ".", amount=len(paths))]


def _next_folder(path: str, folder: str) -> str:
    name, slash, _ = path.removeprefix(folder).partition("/")
    return name + slash if slash else ""


def _bounded(concerns: list[Concern], tree: str) -> list[Concern]:
    if len(concerns) <= MAX_CONCERNS_OF_A_KIND:
        return concerns
    *listed, last = concerns[:MAX_CONCERNS_OF_A_KIND]
    return [*listed, last.but(id=_id(last.id, tree), has_more=True)]


def _id(*parts: str) -> str:
    return sha256("\0".join(parts).encode(errors="replace")).hexdigest()[:10]
