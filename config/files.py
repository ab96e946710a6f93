"""Reads the files that people edit, writes files atomically, and takes file locks."""

import fcntl
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedRandom
from pathlib import Path
from typing import IO
from uuid import uuid4

from a2d2.domain.errors import Problem
from a2d2.domain.text.yaml_io import Invalid

LIMIT_BYTES = 1024 * 1024


def read_text(path: Path, limit_bytes: int = LIMIT_BYTES) -> str:
    """The file's text, with no byte-order mark and with plain line feeds."""
    text = read_if_present(path, limit_bytes)
    if text is None:
        raise Problem(f"{path} does not exist. Check the path.")
    return text


def read_if_present(path: Path, limit_bytes: int = LIMIT_BYTES) -> str | None:
    not_utf8 = Problem(f"{path} is not UTF-8 text; it may be UTF-16 or a Windows code page. Save it as UTF-8.")
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise Problem(f"{path} is not an ordinary file. Put a text file in its place.")
        if status.st_size > limit_bytes:
            raise Problem(f"{path} is larger than the limit of {limit_bytes:,} bytes. Shorten it.")
        text = path.read_text(encoding="utf-8-sig")
    except FileNotFoundError:
        return None
    except UnicodeDecodeError as error:
        raise not_utf8 from error
    except OSError as error:
        raise Problem(f"Cannot read {path}: {error.strerror}. Fix that and try again.") from error
    if "\0" in text:
        raise not_utf8
    return text


def read_optional(path: Path, limit_bytes: int = LIMIT_BYTES) -> str:
    """Reads an optional file, or returns "". A misnamed one (.yml, .txt, case) is refused, not silently ignored."""
    text = read_if_present(path, limit_bytes)
    if text is None:
        for sibling in path.parent.glob("*"):
            name = sibling.name.lower().removesuffix(".txt").replace(".yml", ".yaml")
            if name == path.name.lower() and sibling != path:
                raise Problem(f"{sibling} is not read under that name. Rename it to {path.name}.")
    return text or ""


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Adds the file's path to any validation error raised inside the block."""
    try:
        yield
    except Invalid as fault:
        raise Problem(f"{path}: {fault}") from fault


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode(errors="replace"))


def write_bytes(path: Path, content: bytes) -> None:
    """Writes the file atomically, and raises a Problem if it cannot. It is on the disk when this returns."""
    with writing(path):
        write_atomically(path, content)
        with _opened(path.parent) as folder:
            os.fsync(folder)


def write_atomically(path: Path, content: bytes) -> None:
    """Writes the file through `replacing`. An OSError is left as it is, so that an activity is retried."""
    with replacing(path) as file:
        file.write(content)


@contextmanager
def replacing(path: Path) -> Iterator[BufferedRandom]:
    """Yields a temporary file that replaces `path` in one step, unless the block raises.

    A reader, or a kill, finds either the old content or the new. Permissions are kept, and a missing folder is made.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid4().hex}.tmp")
    try:
        with draft.open("x+b") as file:
            if path.exists():
                draft.chmod(path.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turns a full disk or a missing permission into a message."""
    try:
        yield
    except OSError as error:
        raise Problem(f"Cannot write {path}: {error.strerror}. Fix that and try again.") from error


def take_lock(file: IO[str] | int, *, wait: bool, shared: bool = False) -> bool:
    """Takes a `flock` on an open file, until it is closed. Without `wait`, returns False if another holds it."""
    try:
        fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
    except BlockingIOError:
        return False
    return True


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Locks a file against other threads and processes that would change it.

    The lock is on the folder: a write replaces the file itself, and a lock file would litter the project.
    """
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with _opened(path.parent) as folder:
            take_lock(folder, wait=True)
            yield


def project_file(project: Path, relative: str) -> Path:
    """Returns a path in the project's `.a2d2/`. Anyone may have committed that folder, so a link out is refused."""
    root = Path(os.path.realpath(project)) / ".a2d2"
    path = project / ".a2d2" / relative
    if not Path(os.path.realpath(path)).is_relative_to(root):
        raise Problem(f"{path} leads out of {root}. Replace the link with a real file or folder.")
    return path


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
