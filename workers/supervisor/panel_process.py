"""The supervisor's end of the panel. It holds the port, and starts the panel's process when someone first connects.

So a panel that nobody opens costs nothing, and a visitor waits rather than fails while the process restarts.
"""

import asyncio
import random
import secrets
import socket
from asyncio.subprocess import DEVNULL, PIPE, Process
from contextlib import suppress
from importlib.metadata import version
from typing import BinaryIO
from urllib.parse import urlsplit

from a2d2.adapters.service.processes import panel_mark, service_command
from a2d2.adapters.service.record import Part, last_record
from a2d2.adapters.temporal.embedded.forwarder import LOOPBACK
from a2d2.config.home import Home
from a2d2.domain.errors import Problem
from a2d2.workers.supervisor.temporal_server import PORTS
from a2d2.workers.supervisor.worker_process import read_ready_line

# Apart from the server's, which it has chosen but may not have opened yet.
PANEL_PORTS = range(PORTS.stop, 32_768)


class SupervisedPanel:
    name: Part = "panel"

    def __init__(self, home: Home) -> None:
        self.home = home
        self.listener, self.login_url = _listen(home)

    async def start(self, log: BinaryIO) -> Process:
        await self._wait_for_a_visitor()
        module, mark = panel_mark(self.home)
        return await asyncio.create_subprocess_exec(
            *service_command(mark, f"--listener={self.listener.fileno()}", module=module),
            pass_fds=[self.listener.fileno()],
            stdin=DEVNULL,
            stdout=PIPE,
            stderr=log,
            start_new_session=True,
        )

    async def wait_until_ready(self, process: Process) -> None:
        await read_ready_line(process)

    async def _wait_for_a_visitor(self) -> None:
        loop, connected = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(self.listener, connected.set)
        try:
            await connected.wait()
        finally:
            loop.remove_reader(self.listener)


def _listen(home: Home) -> tuple[socket.socket, str]:
    """Opens the panel's port and returns its login URL: the last run's if that port is free, so open pages recover.

    Another port gets a new token, since whoever took the old port may know the old one. So does another version,
    which may guard it better.
    """
    if (record := last_record(home)) and record.info.panel and record.info.version == version("a2d2"):
        with suppress(OSError):
            return socket.create_server((LOOPBACK, urlsplit(record.info.panel).port)), record.info.panel
    for port in random.sample(PANEL_PORTS, 100):
        with suppress(OSError):
            listener = socket.create_server((LOOPBACK, port))
            return listener, f"http://{LOOPBACK}:{port}/?token={secrets.token_urlsafe(24)}"
    raise Problem(f"The panel found no free port from {PANEL_PORTS[0]} to {PANEL_PORTS[-1]}. Free one and try again.")
