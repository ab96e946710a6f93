"""The service's logs, one per process.

Each process appends to its file directly: a pipe through the supervisor would take them all down with it.
"""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from a2d2.config.home import Home

LIMIT_BYTES = 5_000_000
TAIL_BYTES = 2_000


@dataclass(frozen=True)
class Log:
    home: Home
    process: str

    @property
    def path(self) -> Path:
        return self.home.logs / f"{self.process}.log"

    def open(self) -> BinaryIO:
        self.home.logs.mkdir(exist_ok=True)
        return self.path.open("ab")

    def trim(self) -> None:
        """Rotates the log and keeps one earlier file. It copies, because the writer holds the file open."""
        if self.path.stat().st_size > LIMIT_BYTES:
            try:
                shutil.copyfile(self.path, self.path.with_suffix(".log.1"))
            finally:
                os.truncate(self.path, 0)

    def explain_exit(self, status: int, *, offset: int) -> str:
        """Why the process ended, from what it wrote past `offset`: its error message, else its last line."""
        with self.path.open("rb") as file:
            file.seek(max(offset, self.path.stat().st_size - TAIL_BYTES))
            tail = "\n" + file.read().decode(errors="replace").strip()
        _, marked, message = tail.rpartition("\nError: ")
        cause = message if marked else tail.rpartition("\n")[2]
        return f"{cause or f'it ended with status {status}'}\nIts log is {self.path}"
