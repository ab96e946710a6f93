"""How much of the disk a folder takes."""

import os
from contextlib import suppress
from pathlib import Path

BLOCK_BYTES = 512


def size_on_disk(folder: Path) -> int:
    """The folder's size in bytes. Links are not followed, and a file with several names counts once."""
    blocks = {}
    for parent, folders, files in os.walk(folder):
        for name in (*folders, *files):
            with suppress(OSError):
                facts = os.lstat(Path(parent, name))
                blocks[facts.st_ino] = facts.st_blocks
    return sum(blocks.values()) * BLOCK_BYTES
