"""Runs the `a2d2` command in a fork of a process that has done its imports, which are most of a command's time.

The command still has a process, an environment, a folder and an exit status of its own.
"""

import atexit
import gc
import importlib
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
from functools import cache

from a2d2.domain.value import Value

# Nothing here may read the environment or look at the terminal as it is imported.
MODULES = (
    "a2d2.adapters.forges.gitea.gitea_forge",
    "a2d2.adapters.journal.journal",
    "a2d2.adapters.service.control",
    "a2d2.adapters.temporal.queues",
    "a2d2.adapters.temporal.runs",
    "a2d2.adapters.temporal.tasks",
    "a2d2.interfaces.cli.main",
    "rich.console",
    "rich.markdown",
    "rich.table",
)


def run_preloaded(arguments, cwd, env, timeout):
    """Like `subprocess.run`, with no input and with the output captured as text."""
    ours, theirs = socket.socketpair()
    with (
        ours,
        tempfile.TemporaryFile("w+", encoding="utf-8") as stdout,
        tempfile.TemporaryFile("w+", encoding="utf-8") as stderr,
    ):
        with theirs:
            socket.send_fds(_server(), [b"."], [theirs.fileno(), stdout.fileno(), stderr.fileno()])
        ours.sendall(json.dumps([arguments, str(cwd), env, timeout], default=str).encode())
        ours.shutdown(socket.SHUT_WR)
        status = int(ours.recv(16))
        stdout.seek(0)
        stderr.seek(0)
        if status == -signal.SIGALRM:
            raise subprocess.TimeoutExpired(arguments, timeout, stdout.read(), stderr.read())
        return subprocess.CompletedProcess(arguments, status, stdout.read(), stderr.read())


@cache
def _server():
    """The socket of the preloaded process, which ends when this process does."""
    ours, theirs = socket.socketpair()
    with theirs:
        command = [sys.executable, "-P", __file__]
        process = subprocess.Popen(command, stdin=theirs, stdout=subprocess.DEVNULL, env={"LANG": "C.UTF-8"})
    atexit.register(process.kill)
    return ours


def _serve():
    for module in MODULES:
        importlib.import_module(module)
    _build_schemas(Value)
    gc.freeze()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with socket.socket(fileno=os.dup(0)) as requests, open(os.devnull) as nothing:  # noqa: PTH123
        os.dup2(nothing.fileno(), 0)
        while (descriptors := socket.recv_fds(requests, 1, 3)[1]) and os.fork():
            for descriptor in descriptors:
                os.close(descriptor)
    if descriptors:
        _answer(*descriptors)


def _build_schemas(model):
    for each in model.__subclasses__():
        each.model_rebuild(raise_errors=False)
        _build_schemas(each)


def _answer(caller, stdout, stderr):
    """Runs one command in a child, and tells the caller its exit status."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    with socket.socket(fileno=caller) as channel, channel.makefile("rb") as request:
        arguments, cwd, env, timeout = json.load(request)
        if child := os.fork():
            channel.sendall(b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
            os._exit(0)
    for descriptor, standard in (stdout, 1), (stderr, 2):
        os.dup2(descriptor, standard)
        os.close(descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.argv = arguments
    signal.setitimer(signal.ITIMER_REAL, timeout or 0)
    importlib.import_module("a2d2.interfaces.cli.main").main()


if __name__ == "__main__":
    _serve()
