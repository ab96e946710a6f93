"""One command that a sandbox's server runs, as the worker sees it. `inside/server.py` describes the protocol."""

import asyncio
import json
import os
import socket
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from typing import Self

from a2d2.adapters.sandbox.timeouts import wait_while_awake

KILLED = 137


class Job:
    """A job, with the streams of an asyncio process. Without `pipes`, stdin is empty and stderr joins stdout."""

    def __init__(self) -> None:
        self.stdout, self.stderr = asyncio.StreamReader(), asyncio.StreamReader()
        self.stdin: asyncio.StreamWriter | None = None
        self.reported_code: int | None = None
        """None while it runs, and if it was ended together with its sandbox."""
        self._open = ExitStack()
        self._channel: asyncio.StreamWriter
        self.ended: asyncio.Task[None]
        """Done once all its processes are gone."""

    @classmethod
    async def start(
        cls, control: socket.socket, command: Sequence[str], variables: Mapping[str, str], *, pipes: bool
    ) -> Self:
        job = cls()
        with ExitStack() as on_failure, ExitStack() as sent:
            on_failure.callback(job.close)
            ours, theirs = socket.socketpair()
            sent.enter_context(theirs)
            answer, job._channel = await asyncio.open_connection(sock=ours)
            job._open.callback(job._channel.close)
            stdin = await job._pipe_to(sent) if pipes else _closed_by(sent, os.open(os.devnull, os.O_RDONLY))
            stdout = await job._pipe_from(job.stdout, sent)
            stderr = await job._pipe_from(job.stderr, sent) if pipes else stdout
            with suppress(OSError):  # the sandbox has just ended, so the job is reported as killed
                socket.send_fds(control, [b"!"], [theirs.fileno(), stdin, stdout, stderr])
            job._channel.write(json.dumps({"command": command, "variables": dict(variables)}).encode() + b"\n")
            job.ended = asyncio.create_task(job._read_code(answer))
            on_failure.pop_all()
        return job

    @property
    def returncode(self) -> int | None:
        if not self.ended.done():
            return None
        return KILLED if self.reported_code is None else self.reported_code

    async def wait(self, timeout_seconds: float | None) -> int | None:
        """The exit code, or None if it still runs."""
        await wait_while_awake(self.ended, timeout_seconds)
        return self.returncode

    def terminate(self) -> None:
        with suppress(OSError):
            self._channel.write_eof()

    def close(self) -> None:
        self._open.close()

    async def _read_code(self, answer: asyncio.StreamReader) -> None:
        with suppress(OSError, ValueError):
            self.reported_code = int(await answer.read())

    async def _pipe_from(self, reader: asyncio.StreamReader, sent: ExitStack) -> int:
        ours, theirs = os.pipe()
        _closed_by(sent, theirs)
        connect = asyncio.get_running_loop().connect_read_pipe
        transport, _ = await connect(lambda: asyncio.StreamReaderProtocol(reader), os.fdopen(ours, "rb"))
        self._open.callback(transport.close)
        return theirs

    async def _pipe_to(self, sent: ExitStack) -> int:
        theirs, ours = os.pipe()
        _closed_by(sent, theirs)
        loop, unused = asyncio.get_running_loop(), asyncio.StreamReader()
        pipe = await loop.connect_write_pipe(lambda: asyncio.StreamReaderProtocol(unused), os.fdopen(ours, "wb"))
        self.stdin = self._open.enter_context(closing(asyncio.StreamWriter(*pipe, None, loop)))
        return theirs


def _closed_by(stack: ExitStack, descriptor: int) -> int:
    stack.callback(os.close, descriptor)
    return descriptor
