"""Writes a file so that a reader, or a kill, finds either the old contents or the new."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedRandom
from pathlib import Path
from uuid import uuid4


@contextmanager
def replacing(file: Path) -> Iterator[BufferedRandom]:
    """What is written takes the file's place, unless the block raises."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_suffix(f".{uuid4().hex}")
    try:
        with draft.open("x+b") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(file: Path, data: bytes) -> None:
    with replacing(file) as stream:
        stream.write(data)
