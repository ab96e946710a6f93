"""A script that runs one command where no process namespace does, and kills the orphans that it leaves.

Its arguments are the worker's process ID, then the command.
It starts before every such command, so it imports next to nothing.
"""

import _thread
import ctypes
import os
import sys
import time

PR_SET_CHILD_SUBREAPER = 36
SIGKILL, SIGPIPE, SIGTERM, SIGXFSZ = 9, 13, 15, 25  # importing `signal` for these would double the start-up time
POLL_SECONDS = 0.5


def main(worker: int, command: list[str]) -> int:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        # Python ignores these two signals, and the command would inherit that.
        child = os.posix_spawnp(command[0], command, os.environ, setpgroup=0, setsigdef=(SIGPIPE, SIGXFSZ))
    except OSError as error:
        print(f"Cannot run {command[0]}: {error.strerror}")
        return 127
    _thread.start_new_thread(end_with_worker, (worker, child))
    while (ended := os.wait())[0] != child:
        pass
    kill_orphans()
    code = os.waitstatus_to_exitcode(ended[1])
    return code if code >= 0 else 128 - code


def end_with_worker(worker: int, group: int) -> None:
    """With the worker gone, nothing would read the command's result or hold it to its timeout."""
    while os.getppid() == worker:
        time.sleep(POLL_SECONDS)
    for number in SIGTERM, SIGKILL:  # a launcher needs the chance to stop its container
        os.killpg(group, number)
        time.sleep(POLL_SECONDS)


def kill_orphans() -> None:
    try:
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                for pid in filter(is_child, filter(str.isdigit, os.listdir("/proc"))):  # noqa: PTH208
                    os.kill(int(pid), SIGKILL)
                os.wait()
    except (ChildProcessError, PermissionError):  # none is left, or it has become another user's
        return


def is_child(pid: str) -> bool:
    try:
        with open(f"/proc/{pid}/stat", "rb") as stat:  # noqa: PTH123
            return int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid()
    except (OSError, IndexError):
        return False


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2:]))
