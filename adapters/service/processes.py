"""Finds and ends the processes of one home's service.

A process ID on file proves nothing, since IDs are reused. The supervisor is the process that has the home's lock open.
Its children are those whose command line names the home, which also finds one that was never put on file.
"""

import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from a2d2.adapters.service.locks import has_running_activity
from a2d2.config.home import Home

GRACE_SECONDS = 5
FINISH_SECONDS = 20
"""How long a worker that is told to stop lets its activities run on."""


def service_command(*arguments: str, module: str = "a2d2.workers") -> list[str]:
    # Without -P, a folder called `config` or `a2d2` in the caller's directory would be imported.
    return [sys.executable, "-P", "-X", "utf8", "-m", module, *arguments]


def lock_file(home: Home) -> Path:
    return home.run / "supervisor.lock"


def server_mark(home: Home) -> tuple[str, str]:
    return "start-dev", f"--db-filename={home.temporal_file}"


def worker_mark(home: Home) -> tuple[str, str]:
    return "worker", f"--supervised-in={home.path}"


def panel_mark(home: Home) -> tuple[str, str]:
    return "a2d2.interfaces.panel", f"--supervised-in={home.path}"


def find_supervisor(home: Home) -> psutil.Process | None:
    with suppress(FileNotFoundError, ValueError, psutil.Error):
        process = psutil.Process(int(lock_file(home).read_text()))
        if any(Path(file.path) == lock_file(home).resolve() for file in process.open_files()):
            return process
    return None


def find_marked(mark: tuple[str, str]) -> list[psutil.Process]:
    processes = psutil.process_iter(["cmdline"])
    return [process for process in processes if set(mark) <= set(process.info["cmdline"] or ())]


def end_children(home: Home) -> bool:
    """Ends the panel and the worker, then the server that they talk to. Says whether there was any."""
    found = [process for mark in (panel_mark, worker_mark, server_mark) for process in find_marked(mark(home))]
    for process in found:
        end(process, grace_seconds=GRACE_SECONDS, activities_in=home)
    return bool(found)


def end(process: psutil.Process, *, grace_seconds: float, activities_in: Home | None = None) -> None:
    """Asks a process to stop, then kills what is left of it and of everything that it started.

    The grace period begins once the activities in that home have finished, or FINISH_SECONDS have passed.
    """
    tree = [process]
    with suppress(psutil.NoSuchProcess):
        tree += process.children(recursive=True)
        process.terminate()
        process.send_signal(signal.SIGCONT)  # a frozen process would not receive the signal
    if activities_in:
        _let_activities_finish(activities_in, process)
    _wait_until_gone([process], grace_seconds)
    for member in tree:
        with suppress(psutil.NoSuchProcess):
            member.kill()
    _wait_until_gone(tree, GRACE_SECONDS)


def _let_activities_finish(home: Home, process: psutil.Process) -> None:
    deadline = time.monotonic() + FINISH_SECONDS

    def still_busy(seconds: float) -> bool:
        _wait_until_gone([process], seconds)
        return is_alive(process) and has_running_activity(home) and time.monotonic() < deadline

    if still_busy(0.5):  # most activities end too soon to be worth a message
        print(f"Waiting up to {FINISH_SECONDS} s for tasks to finish the step that they are in.", file=sys.stderr)
        while still_busy(0.1):
            pass


def _wait_until_gone(processes: list[psutil.Process], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while any(map(is_alive, processes)) and time.monotonic() < deadline:
        time.sleep(0.02)


def is_alive(process: psutil.Process) -> bool:
    # In a container nothing may ever collect a zombie. It lets go of its files and ports with its last thread.
    try:
        return process.is_running() and (process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1)
    except psutil.NoSuchProcess:
        return False
