"""A backup's file: a gzipped tar of a manifest, then of files, folders and links by their paths in the home."""

import gzip
import io
import os
import shutil
import stat
import tarfile
import zlib
from collections.abc import Container, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path, PurePosixPath
from tempfile import NamedTemporaryFile, SpooledTemporaryFile

from pydantic import ValidationError

from a2d2.domain.errors import Problem
from a2d2.domain.value import Value

FORMAT = 1
MANIFEST = "a2d2-backup.json"
MANIFEST_LIMIT_BYTES = 100_000
CHUNK_BYTES = 16 * 1024 * 1024


class Manifest(Value):
    format: int
    version: str
    made_at: datetime
    home: str
    has_secrets: bool
    elsewhere: tuple[str, ...] = ()
    """The settings that keep some of the state outside the home, and so out of the backup."""
    temporal_server: str | None = None
    """The version of the server that wrote Temporal's database, if that is recorded."""


class Packer:
    def __init__(self, tar: tarfile.TarFile, scratch: Path) -> None:
        self._tar = tar
        self._scratch = scratch
        self.unreadable: list[PurePosixPath] = []

    def add(self, path: Path, name: PurePosixPath, *, without: Container[Path] = ()) -> None:
        """Adds a file or folder of the user's or a2d2's. A link is followed, since settings often are links."""
        if path.is_dir():
            self._tar.addfile(_member(name, path.stat(), tarfile.DIRTYPE))
            for child in sorted(path.iterdir()):
                if child not in without:
                    self.add(child, name / child.name, without=without)
        elif path.is_file():
            with suppress(FileNotFoundError):  # a temporary file that was renamed meanwhile
                self._add_file(os.open(path, os.O_RDONLY), name)

    def add_untrusted(self, folder: Path, name: PurePosixPath) -> None:
        """Adds a folder that others write in. No link is followed, even one that is swapped in meanwhile."""
        self._add_entry(str(folder.resolve()), None, name)

    def _add_entry(self, entry: str, parent: int | None, name: PurePosixPath) -> None:
        flags = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
        try:
            status = os.stat(entry, dir_fd=parent, follow_symlinks=False)
            if stat.S_ISLNK(status.st_mode):
                link = _member(name, status, tarfile.SYMTYPE)
                link.linkname = os.readlink(entry, dir_fd=parent)
                if _may_be_link(name):
                    self._tar.addfile(link)
            elif stat.S_ISREG(status.st_mode):
                self._add_file(os.open(entry, flags, dir_fd=parent), name)
            elif stat.S_ISDIR(status.st_mode):
                self._add_folder(os.open(entry, flags | os.O_DIRECTORY, dir_fd=parent), name)
        except FileNotFoundError:
            pass
        except PermissionError:
            self.unreadable.append(name)

    def _add_folder(self, descriptor: int, name: PurePosixPath) -> None:
        try:
            self._tar.addfile(_member(name, os.fstat(descriptor), tarfile.DIRTYPE))
            for entry in sorted(os.listdir(descriptor)):
                self._add_entry(entry, descriptor, name / entry)
        finally:
            os.close(descriptor)

    def _add_file(self, descriptor: int, name: PurePosixPath) -> None:
        # Through a copy, because a tar states each size in advance and the file may be changing.
        with open(descriptor, "rb") as file, SpooledTemporaryFile(CHUNK_BYTES, dir=str(self._scratch)) as copy:
            member = _member(name, os.fstat(descriptor), tarfile.REGTYPE)
            shutil.copyfileobj(file, copy)
            member.size = copy.tell()
            copy.seek(0)
            self._tar.addfile(member, copy)


def _member(name: PurePosixPath, status: os.stat_result, kind: bytes) -> tarfile.TarInfo:
    member = tarfile.TarInfo(str(name))
    member.type, member.mode, member.mtime = kind, stat.S_IMODE(status.st_mode), int(status.st_mtime)
    return member


@contextmanager
def packing(path: Path, manifest: Manifest, scratch: Path) -> Iterator[Packer]:
    """Writes an archive atomically, readable only by its owner. `scratch` is a folder on the same disk."""
    with NamedTemporaryFile(dir=scratch, delete=False) as draft:
        with tarfile.open(fileobj=draft, mode="w:gz", compresslevel=1) as tar:  # tasks are waiting
            content = manifest.model_dump_json(indent=2).encode()
            member = tarfile.TarInfo(MANIFEST)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
            yield Packer(tar, scratch)
        draft.flush()
        os.fsync(draft.fileno())
    Path(draft.name).replace(path)


def is_backup(path: Path) -> bool:
    with suppress(Problem), _reading(path):
        return True
    return False


def unpack(path: Path, folder: Path) -> Manifest:
    with _reading(path) as (manifest, tar, stream):
        made = {PurePosixPath()}
        while member := tar.next():
            if not _is_safe(member, made):
                raise Problem(f"{path} holds {member.name!r}, which a2d2 never puts in a backup. Use another backup.")
            _extract(tar, member, folder / member.name)
            if member.isdir():
                made.add(PurePosixPath(member.name))
        while stream.read(CHUNK_BYTES):  # gzip compares its checksum only at the very end
            pass
    return manifest


@contextmanager
def _reading(path: Path) -> Iterator[tuple[Manifest, tarfile.TarFile, gzip.GzipFile]]:
    fault = f"{path} is not a backup of a2d2's. Give the file that `a2d2 backup` wrote."
    try:
        with gzip.open(path) as stream, tarfile.open(fileobj=stream, mode="r:") as tar:
            first = tar.next()
            if not (first and first.name == MANIFEST and first.isfile() and (content := tar.extractfile(first))):
                raise Problem(fault)
            fault = f"{path} is damaged or cut short. Use another copy, or an earlier backup."
            manifest = Manifest.model_validate_json(content.read(MANIFEST_LIMIT_BYTES))
            if manifest.format > FORMAT:
                raise Problem(f"{path} was written by a2d2 {manifest.version}. Upgrade a2d2 to restore it.")
            yield manifest, tar, stream
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValidationError, FileExistsError) as error:
        raise Problem(fault) from error


def _is_safe(member: tarfile.TarInfo, made: set[PurePosixPath]) -> bool:
    """Whether a member is safe to extract. This archive must have made its parent, so no path leaves the home."""
    name = PurePosixPath(member.name)
    if name.parent not in made or name.name in ("", ".."):
        return False
    return member.isfile() or member.isdir() or (member.issym() and _may_be_link(name))


def _may_be_link(name: PurePosixPath) -> bool:
    """Whether a link is allowed at this path: in a workspace's folders, where only the sandbox follows links."""
    return name.parts[0] == "workspaces" and len(name.parts) > 3


def _extract(tar: tarfile.TarFile, member: tarfile.TarInfo, target: Path) -> None:
    """Extracts one member. It replaces nothing, and grants no more than the plain permissions."""
    if member.issym():
        target.symlink_to(member.linkname)
    elif member.isdir():
        target.mkdir(mode=member.mode & 0o777 | 0o700)
    elif content := tar.extractfile(member):
        with target.open("xb") as file:
            shutil.copyfileobj(content, file)
        target.chmod(member.mode & 0o777)
        os.utime(target, (member.mtime, member.mtime))
