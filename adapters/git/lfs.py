"""Git LFS on disk: pointers, and the folder of the objects that they name."""

import re
import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from hashlib import file_digest
from io import BufferedRandom
from pathlib import Path
from typing import NamedTuple

from a2d2.config.files import replacing
from a2d2.domain.errors import Fault

MAX_POINTER_BYTES = 1024
LFS_RULE = "^[^#].*filter=lfs"
POINTER = re.compile(
    rb"^version https://git-lfs\.github\.com/spec/v1\r?\noid sha256:([0-9a-f]{64})\r?\nsize (\d{1,18})\b", re.MULTILINE
)


class Pointer(NamedTuple):
    oid: str
    size: int


def find_pointers(data: bytes) -> set[Pointer]:
    return {Pointer(oid.decode(), int(size)) for oid, size in POINTER.findall(data)}


def new_blobs_arguments(*tips: str, beyond: Sequence[str]) -> list[str]:
    """The git command that lists the blobs which are small enough to be pointers, and which `beyond` lack."""
    filters = (f"--filter=blob:limit={MAX_POINTER_BYTES}", "--filter=object:type=blob", "--filter-provided-objects")
    return ["rev-list", "--objects", "--no-object-names", *filters, *tips, "--not", *beyond]


def filter_config(program: str) -> dict[str, str]:
    """Git's settings for git-lfs with no server: a file whose object is absent stays a pointer, at once."""
    return {
        "filter.lfs.process": f"{program} filter-process",
        "filter.lfs.clean": f"{program} clean -- %f",  # git-lfs takes this as the sign that it is installed
        "filter.lfs.required": "true",
        "lfs.url": "file:///dev/null",
        "lfs.skipDownloadErrors": "true",
        "lfs.transfer.maxRetries": "1",
        "lfs.fetchInclude": "",
        "lfs.fetchExclude": "",
    }


@dataclass(frozen=True)
class LfsStore:
    """A folder laid out as .git/lfs is."""

    path: Path

    def file(self, pointer: Pointer) -> Path:
        return self.path / "objects" / pointer.oid[:2] / pointer.oid[2:4] / pointer.oid

    def has(self, pointer: Pointer) -> bool:
        return self.file(pointer).is_file()

    @contextmanager
    def adding(self, pointer: Pointer) -> Iterator[BufferedRandom]:
        """Yields a file whose content becomes the object, if it has the pointer's digest."""
        with replacing(self.file(pointer)) as stream:
            yield stream
            stream.seek(0)
            if file_digest(stream, "sha256").hexdigest() != pointer.oid:
                raise Fault(f"The LFS object {pointer.oid[:12]} is damaged: its contents have another digest.")

    def copy_from(self, source: "LfsStore", pointers: Iterable[Pointer]) -> None:
        """Copies the objects of these pointers that the source has."""
        for pointer in pointers:
            if source.has(pointer) and not self.has(pointer):
                with source.file(pointer).open("rb") as original, self.adding(pointer) as copy:
                    shutil.copyfileobj(original, copy)
