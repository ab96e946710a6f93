"""The first process of a sandbox that runs several commands. Its arguments are the loopback ports to listen on.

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

from .reaper import PR_SET_CHILD_SUBREAPER, children, keep, prctl  # noqa: TID251  (a2d2 is not importable here)

PR_SET_DUMPABLE, PR_SET_NAME = 4, 15


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # process 1 gets only the signals that it handles
    prctl(PR_SET_CHILD_SUBREAPER, 1)
    prctl(PR_SET_NAME, b"a2d2-sandbox")  # spared by `pkill python`
    if os.getpid() == 1:
        prctl(PR_SET_DUMPABLE, 0)  # keeps commands out of its memory and descriptors
    control = socket.socket(fileno=0)
    send_listeners(control, [int(port) for port in sys.argv[1:]])
    serve(control)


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


def serve(control: socket.socket) -> None:
    """Starts jobs until the worker has gone."""
    woken, waker = socket.socketpair()
    waker.setblocking(False)
    signal.set_wakeup_fd(waker.fileno(), warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    channels: dict[int, int] = {}  # by the ID of the job's reaper
    while True:
        if woken in select.select([woken, control], [], [])[0]:
            woken.recv(4096)
            close_ended(channels)
            continue
        message, descriptors, _, _ = socket.recv_fds(control, 1, 4)
        if not message:
            return
        channel, *stdio = descriptors
        if not (reaper := os.fork()):
            try:
                for other in channels.values():
                    os.close(other)
                run_job(socket.socket(fileno=channel), stdio)
                os._exit(0)
            finally:
                os._exit(1)
        channels[reaper] = channel
        for descriptor in stdio:
            os.close(descriptor)


def close_ended(channels: dict[int, int]) -> None:
    for reaper in list(channels):
        ended, status = os.waitpid(reaper, os.WNOHANG)
        if not ended:
            continue
        # A reaper that was killed leaves its processes to the server.
        while status and (orphans := set(children()) - set(channels)):
            for orphan in orphans:
                os.kill(orphan, signal.SIGKILL)
                os.waitpid(orphan, 0)
        os.close(channels.pop(reaper))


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
