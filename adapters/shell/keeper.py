"""A script that runs one command where no process namespace does, and kills the orphans that it leaves.

It starts before every such command, so it imports next to nothing.
"""

import ctypes
import os
import sys

PR_SET_CHILD_SUBREAPER = 36
SIGKILL, SIGPIPE, SIGXFSZ = 9, 13, 25  # importing `signal` for these would double the start-up time


def main(command: list[str]) -> int:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        # Python ignores these two signals, and the command would inherit that.
        child = os.posix_spawnp(command[0], command, os.environ, setpgroup=0, setsigdef=(SIGPIPE, SIGXFSZ))
    except OSError as error:
        print(f"Cannot run {command[0]}: {error.strerror}")
        return 127
    while (ended := os.wait())[0] != child:
        pass
    kill_orphans()
    code = os.waitstatus_to_exitcode(ended[1])
    return code if code >= 0 else 128 - code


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
    sys.exit(main(sys.argv[1:]))
