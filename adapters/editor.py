"""The file operations of the model's editor. They run outside the sandbox, so they keep themselves inside the clone.

Files are handled as bytes: whatever an edit does not name stays as it was.
"""

import os
import re
import stat
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from uuid import uuid4

from a2d2.adapters.images import SIGNATURE_BYTES, BadImage, is_image
from a2d2.domain import images
from a2d2.domain.errors import Problem

MAX_FILE_BYTES = 10_000_000
MAX_VIEW_CHARACTERS = 30_000
MAX_LINE_CHARACTERS = 2_000
MAX_ENTRIES = 300
MAX_MATCHES = 10


@dataclass(frozen=True)
class Editor:
    clone: Path
    clone_inside: Path | None = None
    """The path at which the model's commands see the clone."""
    store_image: Callable[[bytes, str], str] | None = None
    """Returns the tag of an image with that name. Without it, an image is a binary file like any other."""

    def view(self, path: str, view_range: Sequence[int] | None = None) -> str:
        with self._locate(path) as place:
            if place.is_folder():
                return _listing(place.path, self.clone.resolve())
            if self.store_image and is_image(place.read_bytes(SIGNATURE_BYTES)):
                try:
                    return self.store_image(place.read_bytes(images.MAX_FILE_BYTES + 1), path)
                except BadImage as fault:
                    raise Problem(f"{path} cannot be shown: {fault}. Look at it with `file` in bash.") from None
            content = place.read()
        if not content.body:
            return f"{path} is empty."
        first, last = view_range if view_range and len(view_range) == 2 else (1, -1)
        if len(view_range or ()) not in (0, 2) or not 1 <= first <= content.lines or (last != -1 and last < first):
            raise Problem(
                f"view_range must be [first, last], counted from 1, with -1 for the end. "
                f"{path} has {content.lines} lines."
            )
        return content.numbered(first, content.lines if last == -1 else last)

    def create(self, path: str, text: str) -> str:
        """Writes a file. One that exists is replaced, and keeps its encoding and line ends."""
        with self._locate(path, make_folders=True) as place:
            existed = place.exists()
            old = Content(b"")
            if existed:
                with suppress(Problem):  # a file that is not text has no encoding or line ends to keep
                    old = place.read()
            if not old.can_hold(text):
                old = Content(b"")
            place.write(old.bom + old.encode(text, old.line_end(0)))
        return f"{'Replaced' if existed else 'Created'} {path}."

    def replace(self, path: str, old: str, new: str) -> str:
        if not old:
            raise Problem("old_str is empty. Give the text to replace, or use `insert` or `create`.")
        with self._locate(path) as place:
            content = place.read()
            start, end = _only_match(content, old, path)
            return _splice(place, content, start, end, content.encode(new, content.line_end(start)))

    def insert(self, path: str, line: int, text: str) -> str:
        """Inserts the text after that line; 0 is the top."""
        with self._locate(path) as place:
            content = place.read()
            if not 0 <= line <= content.lines:
                raise Problem(f"insert_line must be from 0 (the top) to {content.lines} (the end of {path}).")
            at = content.offset(line)
            ending = content.line_end(max(at - 1, 0))
            lines = content.encode(text if text.endswith("\n") else f"{text}\n", ending)
            if at and not content.body[:at].endswith(b"\n"):
                lines = ending + lines.removesuffix(ending)
            return _splice(place, content, at, at, lines)

    def _relative(self, path: Path) -> Path:
        inside = self.clone_inside
        return path.relative_to(inside) if inside and path.is_relative_to(inside) else path

    @contextmanager
    def _locate(self, path: str, *, make_folders: bool = False) -> Iterator["Place"]:
        try:
            root = self.clone.resolve()
            real = Path(os.path.realpath(root / self._relative(Path(path))))
            real = Path(os.path.realpath(root / self._relative(real)))  # a link may hold the path that commands see
            if not real.is_relative_to(root):
                shown = self.clone_inside or root
                raise Problem(f"{path} leads out of the clone, {shown}. The editor works only in there; try bash.")
            parts = real.relative_to(root).parts
            if ".git" in map(str.lower, parts):
                raise Problem(f"{path} is git's own. Use git commands in bash instead.")
            with _open_folder(root, parts[:-1], make=make_folders) as folder:
                yield Place(path, real, folder, parts[-1] if parts else ".")
        except FileNotFoundError:
            raise Problem(f"{path} does not exist. View its folder to see what does, or use `create`.") from None
        except OSError as error:
            raise Problem(f"Cannot use {path}: {error.strerror}. Look at it with `ls -l` in bash.") from None
        except ValueError:
            raise Problem(f"{path!r} or its text has a character that no file can hold. Leave it out.") from None


@dataclass(frozen=True)
class Content:
    body: bytes
    bom: bytes = b""
    encoding: str = "utf-8"

    @property
    def lines(self) -> int:
        return self.body.count(b"\n") + (self.body[-1:] not in (b"", b"\n"))

    def offset(self, lines: int) -> int:
        """The byte offset at which that many lines end."""
        if not lines:
            return 0
        end = next(islice(re.finditer(b"\n", self.body), lines - 1, None), None)
        return end.end() if end else len(self.body)

    def line_at(self, offset: int) -> int:
        return self.body.count(b"\n", 0, offset) + 1

    def line_end(self, offset: int) -> bytes:
        """The line ending of the line at the offset. A file may mix several kinds."""
        end = self.body.find(b"\n", offset)
        end = self.body.rfind(b"\n") if end < 0 else end
        return b"\r\n" if end > 0 and self.body[end - 1 : end] == b"\r" else b"\n"

    def can_hold(self, text: str) -> bool:
        return self.encoding == "utf-8" or max(text, default="") <= "\xff"

    def encode(self, text: str, line_end: bytes) -> bytes:
        if not self.can_hold(text):
            raise Problem(
                f"The file is not UTF-8 and cannot hold {max(text)!r}. Use an escape, or convert it with iconv."
            )
        data = text.encode(self.encoding)
        return re.sub(rb"\r?\n", line_end, data) if line_end == b"\r\n" else data

    def numbered(self, first: int, last: int) -> str:
        rows, room, start = [], MAX_VIEW_CHARACTERS, self.offset(first - 1)
        for number in range(first, min(last, self.lines) + 1):
            if room <= 0:
                rows.append(f"[The file has {self.lines} lines. Go on with view_range [{number}, {last}].]")
                break
            end = self.body.find(b"\n", start) + 1 or len(self.body)
            line = self.body[start:end].decode(self.encoding, "replace").removesuffix("\n").removesuffix("\r")
            if (extra := len(line) - MAX_LINE_CHARACTERS) > 0:
                line = f"{line[:MAX_LINE_CHARACTERS]}[{extra:,} more characters; read them with bash]"
            rows.append(f"{number:6}\t{line}")
            room, start = room - len(rows[-1]), end
        return "\n".join(rows)


@dataclass(frozen=True)
class Place:
    """A name in an open folder."""

    shown: str
    path: Path
    folder: int
    name: str

    def exists(self) -> bool:
        return self._mode() is not None

    def is_folder(self) -> bool:
        return stat.S_ISDIR(self._mode() or 0)

    def read_bytes(self, limit: int) -> bytes:
        if not stat.S_ISREG(self._mode() or stat.S_IFREG):
            raise Problem(f"{self.shown} is not a regular file. Name a file.")
        with os.fdopen(
            os.open(self.name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=self.folder), "rb"
        ) as file:
            return file.read(limit)

    def read(self) -> Content:
        data = self.read_bytes(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise Problem(f"{self.shown} is larger than {MAX_FILE_BYTES:,} bytes. Use grep, head or sed in bash.")
        if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
            raise Problem(f"{self.shown} is UTF-16, which the editor cannot handle. Use iconv in bash.")
        if b"\0" in data:
            raise Problem(f"{self.shown} is a binary file. Look at it with `file` or `od` in bash.")
        bom = BOM_UTF8 if data.startswith(BOM_UTF8) else b""
        try:
            data.decode()
        except UnicodeDecodeError:  # in Latin-1 every byte is a character, so the model can name any part
            return Content(data.removeprefix(bom), bom, "latin-1")
        return Content(data.removeprefix(bom), bom)

    def write(self, data: bytes) -> None:
        """Writes the file atomically, through the open folder so that no link is followed."""
        if self.is_folder():
            raise Problem(f"{self.shown} is a folder. Name a file.")
        draft = f".a2d2-draft-{uuid4().hex}"
        try:
            descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=self.folder)
            with os.fdopen(descriptor, "wb") as file:
                file.write(data)
                if mode := self._mode():
                    os.fchmod(descriptor, mode & 0o777)
            os.replace(draft, self.name, src_dir_fd=self.folder, dst_dir_fd=self.folder)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft, dir_fd=self.folder)

    def _mode(self) -> int | None:
        try:
            return os.stat(self.name, dir_fd=self.folder, follow_symlinks=False).st_mode
        except FileNotFoundError:
            return None


@contextmanager
def _open_folder(root: Path, parts: Sequence[str], *, make: bool) -> Iterator[int]:
    """Opens a folder without following links: a running command could add one after the path was resolved."""
    folder = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
    try:
        for part in parts:
            if make:
                with suppress(FileExistsError):
                    os.mkdir(part, dir_fd=folder)
            parent, folder = folder, os.open(part, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=folder)
            os.close(parent)
        yield folder
    finally:
        os.close(folder)


def _only_match(content: Content, old: str, path: str) -> tuple[int, int]:
    lines = re.split(rb"\r?\n", old.encode(content.encoding)) if content.can_hold(old) else None
    # The lookahead finds overlapping matches too; the lookbehind keeps one from starting inside a CRLF.
    pattern = rb"(?=(" + rb"(?:\r\n|(?<!\r)\n)".join(map(re.escape, lines)) + rb"))" if lines else rb"(?!)"
    matches = re.finditer(pattern, content.body)
    spans = [match.span(1) for match in islice(matches, MAX_MATCHES)]
    if len(spans) == 1:
        return spans[0]
    if spans:
        more = sum(1 for _ in matches)
        where = ", ".join(str(content.line_at(start)) for start, _ in spans) + (" and more" if more else "")
        raise Problem(
            f"old_str matches {len(spans) + more} times in {path}, at lines {where}. Nothing was changed. "
            "Include neighbouring lines so that it matches once."
        )
    words = b" ".join(lines or ()).split()
    near = re.search(rb"\s+".join(map(re.escape, words)), content.body) if words else None
    hint = f" Line {content.line_at(near.start())} has it with other white space." if near else ""
    raise Problem(f"old_str is not in {path}, so nothing was changed.{hint} View the file and copy the text exactly.")


def _splice(place: Place, content: Content, start: int, end: int, data: bytes) -> str:
    edited = Content(content.body[:start] + data + content.body[end:], content.bom, content.encoding)
    place.write(edited.bom + edited.body)
    first, last = edited.line_at(start), edited.line_at(max(start + len(data) - 1, start))
    return f"Edited {place.shown} at {f'line {first}' if first == last else f'lines {first} to {last}'}."


def _listing(folder: Path, root: Path) -> str:
    """Lists a folder two levels deep, or one level if that gives too many entries."""
    top = _entries(folder)
    inner = [
        each for entry in top[:MAX_ENTRIES] if _is_folder(entry) and entry.name[0] != "." for each in _entries(entry)
    ]
    entries = sorted(top + inner) if len(top) + len(inner) <= MAX_ENTRIES else top
    rows = [f"{entry.relative_to(root)}{'/' if _is_folder(entry) else ''}" for entry in entries[:MAX_ENTRIES]]
    if len(entries) > MAX_ENTRIES:
        rows.append("[There are more. Use ls or find in bash.]")
    return os.fsencode("\n".join(rows)).decode(errors="replace") or "The folder is empty."


def _entries(folder: Path) -> list[Path]:
    with os.scandir(folder) as entries:
        return sorted(islice((Path(entry) for entry in entries if entry.name != ".git"), MAX_ENTRIES + 1))


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()
