"""Limits the processes and memory of a sandbox. Runs as its process 1, whose /proc lists only the sandbox.

Use is measured twice a second, because a cgroup needs root or systemd, and a limit on address space breaks Java, Go and
sanitizers.
"""

import os
import resource

CHECK_SECONDS = 0.5
PAGE_KB = resource.getpagesize() // 1024


class Limits:
    def __init__(self, processes: int, memory_mb: int) -> None:
        self.processes, self.memory_mb = processes, memory_mb

    def apply(self) -> None:
        """Has the kernel bound what happens between two checks. Commands inherit both settings."""
        # Counted for this user namespace alone since Linux 5.14, and not at all for root.
        hard = resource.getrlimit(resource.RLIMIT_NPROC)[1]
        most = 2 * self.processes if hard == resource.RLIM_INFINITY else min(hard, 2 * self.processes)
        resource.setrlimit(resource.RLIMIT_NPROC, (most, most))
        with open("/proc/self/oom_score_adj", "w") as score:  # noqa: PTH123
            score.write("1000")  # a machine that runs out of memory ends these first

    def exceeded(self) -> str | None:
        """The limit that the sandbox has passed, in words."""
        pids = [name for name in os.listdir("/proc") if name.isdigit()]  # noqa: PTH208
        # A fork bomb is known by the first count, before it has slowed the reading of the rest.
        use = {pid: _threads_and_resident_kb(pid) for pid in pids} if len(pids) <= self.processes else {}
        if max(len(pids), sum(threads for threads, _ in use.values())) > self.processes:
            return f"{self.processes:,} processes and threads (`sandbox.max_processes`)"
        # Resident sizes are quick to read, but count a page once for each process that shares it.
        limit_kb = self.memory_mb * 1024
        may_be_over = sum(kb for _, kb in use.values()) > limit_kb
        if may_be_over and sum(_share_kb(pid, kb) for pid, (_, kb) in use.items()) > limit_kb:
            return f"{self.memory_mb:,} MB of memory (`sandbox.max_memory_mb`)"
        return None


def _threads_and_resident_kb(pid: str) -> tuple[int, int]:
    fields = _read(pid, "stat").rpartition(b")")[2].split()
    return (int(fields[17]), int(fields[21]) * PAGE_KB) if fields else (0, 0)


def _share_kb(pid: str, resident_kb: int) -> int:
    """The process's proportional set size, unless it hides that."""
    words = _read(pid, "smaps_rollup").split()
    return int(words[words.index(b"Pss:") + 1]) if b"Pss:" in words else resident_kb


def _read(pid: str, name: str) -> bytes:
    try:
        with open(f"/proc/{pid}/{name}", "rb") as file:  # noqa: PTH123
            return file.read()
    except OSError:  # it has just ended
        return b""
