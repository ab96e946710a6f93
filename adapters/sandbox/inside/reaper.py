"""Runs one command, and kills the orphans that it leaves.

As a script, its arguments are the worker's process ID, then the command.
It starts before every command that has no process namespace, so it imports next to nothing.
"""

import _thread
import ctypes
import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

PR_SET_CHILD_SUBREAPER = 36
SIGKILL, SIGPIPE, SIGTERM, SIGXFSZ = 9, 13, 15, 25  # importing `signal` for these would double the start-up time
POLL_SECONDS = 0.5


def keep(command: list[str], variables: dict[str, str], until: "Callable[[], object]") -> int:
    """Runs the command and returns its exit code. The command is killed if `until` returns first."""
    prctl(PR_SET_CHILD_SUBREAPER, 1)
    try:
        # Python ignores these two signals, and the command would inherit that.
        child = os.posix_spawnp(command[0], command, variables, setpgroup=0, setsigdef=(SIGPIPE, SIGXFSZ))
    except OSError as error:
        print(f"Cannot run {command[0]}: {error.strerror}", file=sys.stderr, flush=True)
        return 127
    _thread.start_new_thread(kill_group, (child, until))
    while (ended := os.wait())[0] != child:
        pass
    kill_orphans()
    code = os.waitstatus_to_exitcode(ended[1])
    return code if code >= 0 else 128 - code


def prctl(option: int, value: int | bytes) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, value, 0, 0, 0)


def kill_group(group: int, after: "Callable[[], object]") -> None:
    try:
        after()
    finally:
        for number in SIGTERM, SIGKILL:  # a launcher needs the chance to stop its container
            try:
                os.killpg(group, number)
            except ProcessLookupError:
                break
            time.sleep(POLL_SECONDS)


def kill_orphans() -> None:
    try:
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                for pid in children():
                    os.kill(pid, SIGKILL)
                os.wait()
    except (ChildProcessError, PermissionError):  # none is left, or it has become another user's
        return


def children() -> list[int]:
    names = os.listdir("/proc") if sys.platform == "linux" else []  # noqa: PTH208
    return [int(name) for name in names if name.isdigit() and is_child(name)]


def is_child(pid: str) -> bool:
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat:  # noqa: PTH123
            return int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid()
    except (OSError, IndexError):
        return False


def wait_for_worker_to_end() -> None:
    """Blocks until the worker ends. Nothing would then read the command's result or enforce its timeout."""
    while os.getppid() == int(sys.argv[1]):
        time.sleep(POLL_SECONDS)


if __name__ == "__main__":
    sys.exit(keep(sys.argv[2:], dict(os.environ), until=wait_for_worker_to_end))
