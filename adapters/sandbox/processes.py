"""Finds and kills everything that a command started, also from another worker than the one that started it."""

import time
from collections.abc import Iterable
from contextlib import suppress
from typing import Self

import psutil

from a2d2.adapters.service.processes import is_alive
from a2d2.domain.value import Value

COMMAND_VARIABLE = "A2D2_COMMAND"
GRACE_SECONDS = 0.5
PATIENCE_SECONDS = 10


class Process(Value):
    """The first process of a command. IDs are reused, so it is known by its start time too."""

    pid: int
    started_at: float

    @classmethod
    def of(cls, pid: int) -> Self:
        # Linux counts from boot, and its boot time moves whenever the clock is set.
        origin = psutil.boot_time() if psutil.LINUX else 0
        return cls(pid=pid, started_at=round(psutil.Process(pid).create_time() - origin, 2))

    @property
    def is_alive(self) -> bool:
        try:
            return Process.of(self.pid) == self and is_alive(psutil.Process(self.pid))
        except psutil.Error:
            return False

    @property
    def mark(self) -> str:
        """An environment value that descendants inherit. It identifies those that have left the process tree."""
        return f"{self.pid}:{self.started_at}"


def kill(process: Process) -> None:
    """Kills the command and all that it started, and returns once they are gone."""
    roots = []
    with suppress(psutil.Error):
        candidate = psutil.Process(process.pid)
        if Process.of(process.pid) == process:
            roots.append(candidate)
            candidate.suspend()  # it must start nothing more, yet stay to adopt orphans
    _kill_families(roots, COMMAND_VARIABLE, process.mark)
    _kill_and_wait(roots)


def kill_marked(variable: str, value: str) -> None:
    """Kills every process with that in its environment, and their descendants."""
    _kill_families([], variable, value)


def _kill_families(roots: list[psutil.Process], variable: str, value: str) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    family = _process_tree(roots, variable, value)
    # A launcher needs the chance to stop its container, and git to remove its locks.
    for member in family:
        with suppress(psutil.Error):
            member.terminate()
    _wait(family, GRACE_SECONDS)
    while family and time.monotonic() < deadline:
        _kill_and_wait(family)
        family = _process_tree(roots, variable, value)


def _process_tree(roots: list[psutil.Process], variable: str, value: str) -> list[psutil.Process]:
    """The processes and their descendants, parents first, so no shell sees one command die and starts the next."""
    marked = list(_marked(variable, value))
    found = dict.fromkeys(marked)
    for ancestor in (*roots, *marked):
        with suppress(psutil.Error):
            found |= dict.fromkeys(ancestor.children(recursive=True))
    return [member for member in found if member not in roots and is_alive(member)]


def _marked(variable: str, value: str) -> Iterable[psutil.Process]:
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            if (process := psutil.Process(pid)).environ().get(variable) == value:
                yield process


def _kill_and_wait(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
    _wait(processes, GRACE_SECONDS)


def _wait(processes: list[psutil.Process], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while any(map(is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.005)
