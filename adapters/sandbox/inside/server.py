"""The first process of a sandbox that runs several commands.

Its arguments are the limits on processes and on memory in MB, then the loopback ports to listen on.

Its stdin is a socket whose other end only the worker has. The socket has no name, so no command can connect to it or
take its place. Under bubblewrap this is process 1, which no command can kill or stop.

The server first sends its listening sockets, which the worker serves from outside. Then each byte from the worker
starts a job, and comes with four descriptors: the job's channel, stdin, stdout and stderr. On the channel the worker
sends one line of JSON, and closes its side to end the job. The job answers with its exit code, and the channel closes
once all its processes are gone.
"""

import json
import os
import select
import signal
import socket
import sys
import time
from contextlib import suppress

from .limits import CHECK_SECONDS, Limits  # noqa: TID251
from .reaper import PR_SET_CHILD_SUBREAPER, children, keep, prctl  # noqa: TID251  (a2d2 is not importable here)

PR_SET_DUMPABLE, PR_SET_NAME = 4, 15

Jobs = dict[int, tuple[int, int]]
"""Each job's channel and stderr, by the ID of its reaper."""


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # process 1 gets only the signals that it handles
    prctl(PR_SET_CHILD_SUBREAPER, 1)
    prctl(PR_SET_NAME, b"a2d2-sandbox")  # spared by `pkill python`
    processes, memory_mb, *ports = map(int, sys.argv[1:])
    limits = None
    if os.getpid() == 1:
        limits = Limits(processes, memory_mb)
        limits.apply()
        prctl(PR_SET_DUMPABLE, 0)  # keeps commands out of its memory and descriptors
    control = socket.socket(fileno=0)
    send_listeners(control, ports)
    serve(control, limits)


def send_listeners(control: socket.socket, ports: list[int]) -> None:
    listeners = []
    for port in ports:
        try:
            listeners.append(socket.create_server(("127.0.0.1", port)))
        except PermissionError:  # a port below 1024 can still be reached through the proxy
            continue
    if listeners:
        socket.send_fds(control, [b"!"], [listener.fileno() for listener in listeners])
    else:
        control.send(b"!")
    for listener in listeners:
        listener.close()


def serve(control: socket.socket, limits: Limits | None) -> None:
    """Starts jobs until the worker has gone."""
    woken, waker = socket.socketpair()
    waker.setblocking(False)
    signal.set_wakeup_fd(waker.fileno(), warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    jobs: Jobs = {}
    checked_at = time.monotonic()
    while True:
        ready = select.select([woken, control], [], [], CHECK_SECONDS if limits and jobs else None)[0]
        if limits and time.monotonic() - checked_at >= CHECK_SECONDS:
            checked_at = time.monotonic()
            if limit := limits.exceeded():
                kill_all(jobs, f"\n[Killed: the sandbox's commands together used more than {limit}.]\n")
        if woken in ready:
            woken.recv(4096)
            close_ended(jobs)
        elif ready:
            message, descriptors, _, _ = socket.recv_fds(control, 1, 4)
            if not message:
                return
            start_job(jobs, *descriptors)


def start_job(jobs: Jobs, channel: int, stdin: int, stdout: int, stderr: int) -> None:
    if not (reaper := os.fork()):
        try:
            for descriptors in jobs.values():
                close(*descriptors)
            run_job(socket.socket(fileno=channel), [stdin, stdout, stderr])
            os._exit(0)
        finally:
            os._exit(1)
    jobs[reaper] = channel, stderr
    close(stdin, stdout)


def kill_all(jobs: Jobs, notice: str) -> None:
    """Kills all other processes at once, which a fork bomb cannot outrun. Each job's output ends with the notice."""
    assert os.getpid() == 1, "outside a process namespace, this would kill all of the user's processes"
    with suppress(ProcessLookupError, ChildProcessError):
        os.kill(-1, signal.SIGKILL)
        while True:
            os.wait()
    for channel, stderr in jobs.values():  # services first, so that the next command finds them ended
        if select.select([], [stderr], [], CHECK_SECONDS)[1]:
            with suppress(BrokenPipeError):
                os.write(stderr, notice.encode())
        close(stderr, channel)
    jobs.clear()


def close(*descriptors: int) -> None:
    for descriptor in descriptors:
        os.close(descriptor)


def close_ended(jobs: Jobs) -> None:
    for reaper in list(jobs):
        ended, status = os.waitpid(reaper, os.WNOHANG)
        if not ended:
            continue
        # A reaper that was killed leaves its processes to the server.
        while status and (orphans := set(children()) - set(jobs)):
            for orphan in orphans:
                os.kill(orphan, signal.SIGKILL)
                os.waitpid(orphan, 0)
        close(*jobs.pop(reaper))


def run_job(channel: socket.socket, stdio: list[int]) -> None:
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    channel.set_inheritable(False)
    for number, descriptor in enumerate(stdio):
        os.dup2(descriptor, number)
        os.close(descriptor)
    request = json.loads(channel.makefile("rb").readline())
    code = keep(request["command"], {**os.environ, **request["variables"]}, until=lambda: channel.recv(1))
    channel.send(b"%d" % code)
