"""The embedded Temporal server: its sockets, its command line, and how to tell that it answers."""

import asyncio
import atexit
import logging
import os
import random
import socket
import subprocess
from asyncio.subprocess import DEVNULL, Process
from contextlib import suppress
from typing import BinaryIO

from a2d2.adapters.service.processes import server_mark
from a2d2.adapters.service.record import Part, last_record
from a2d2.adapters.temporal.embedded.forwarder import LOOPBACK, is_listening
from a2d2.adapters.temporal.embedded.launcher import UI_PORT
from a2d2.adapters.temporal.embedded.liveness import kill_when_frozen
from a2d2.adapters.temporal.embedded.privacy import launcher_command, must_be_open
from a2d2.adapters.temporal.embedded.program import ensure_server_program
from a2d2.adapters.temporal.embedded.ui import SERVED_AT, ui_socket
from a2d2.config.home import Home
from a2d2.config.settings import TemporalSettings
from a2d2.domain.errors import Problem

logger = logging.getLogger(__name__)

# Below the ports that the system hands out, so that no other connection takes ours while the service restarts.
PORTS = range(20_000, 32_000)

# The default forgets a finished task after a day.
RETENTION_HOURS = 90 * 24

# A commit survives a power cut, and two activities in a row take 45 ms instead of 200.
TUNING = (
    "--sqlite-pragma=journal_mode=WAL",
    "--sqlite-pragma=synchronous=FULL",
    "--dynamic-config-value=history.transferProcessorMaxPollRPS=1000",
    "--dynamic-config-value=history.timerProcessorMaxPollRPS=1000",
    "--dynamic-config-value=system.enableActivityEagerExecution=true",
)

# Left on, the server sends its ID and versions to its maker at each start and every day, past any proxy.
NO_REPORTS = "--dynamic-config-value=frontend.enableServerVersionCheck=false"

# A web page could reach an open server's UI and HTTP API. The API cannot be switched off, but no URL has this host.
NO_HTTP = "--headless", '--dynamic-config-value=frontend.httpAllowedHosts=["no host"]'


class TemporalServer:
    name: Part = "temporal"

    def __init__(self, home: Home, settings: TemporalSettings) -> None:
        self.home = home
        self.namespace = settings.namespace
        self.program = ensure_server_program(home)
        self.is_open = must_be_open(home, settings)
        # Held while the server restarts, so that no other user can take its place.
        self.listener = _listen(home)
        self.port: int = self.listener.getsockname()[1]
        self.address = f"{LOOPBACK}:{self.port}"
        if self.is_open:
            self.listener.close()
        else:
            self.ui_listener = _listen_for_the_panel(home)
        self._forwarding = asyncio.Event()
        self._watching: asyncio.Task[None]
        self._probing: asyncio.Task[None]
        # The user's Temporal variables and profiles (found through these two folders) are meant for another server.
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("TEMPORAL_")}
        self.environment |= {"HOME": str(home.run), "XDG_CONFIG_HOME": str(home.run)}

    async def start(self, log: BinaryIO) -> Process:
        server = [str(self.program.path), "server", *server_mark(self.home), *TUNING, NO_REPORTS]
        server += [f"--ip={LOOPBACK}", f"--port={self.port}", f"--namespace={self.namespace}"]
        if self.is_open:
            return await self._spawn([*server, *NO_HTTP], log)
        server += [f"--ui-port={UI_PORT}", f"--ui-public-path={SERVED_AT}"]
        reports, reporting = socket.socketpair()
        with reporting:
            passed = self.listener.fileno(), self.ui_listener.fileno(), reporting.fileno()
            process = await self._spawn([*launcher_command(), *map(str, passed), *server], log, passed)
        self._forwarding = asyncio.Event()
        self._watching = asyncio.create_task(_watch_forwarder(reports, process, self._forwarding))
        return process

    async def _spawn(self, command: list[str], log: BinaryIO, passed: tuple[int, ...] = ()) -> Process:
        return await asyncio.create_subprocess_exec(
            *command,
            env=self.environment,
            pass_fds=passed,
            stdin=DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )

    async def wait_until_ready(self, process: Process) -> None:
        if not self.is_open:
            await self._forwarding.wait()
        # A client that comes before the port is open waits out a second of back-off.
        while not (is_listening(self.port) and await self._raise_retention()):
            await asyncio.sleep(0.02)
        self._probing = asyncio.create_task(kill_when_frozen(process, self.port))
        try:
            self.program.record(self.home)
        except OSError as error:  # a full disk is no reason to stay down
            logger.warning("Could not record the server's version: %s", error)

    async def _raise_retention(self) -> bool:
        """Raises the retention through the server's own program, which spares the supervisor the SDK's memory."""
        command = [
            *(str(self.program.path), "operator", "namespace", "update", f"--retention={RETENTION_HOURS}h"),
            *(f"--address={self.address}", f"--namespace={self.namespace}"),
        ]
        with suppress(subprocess.TimeoutExpired):
            update = await asyncio.to_thread(subprocess.run, command, env=self.environment, stdout=DEVNULL, timeout=10)
            return update.returncode == 0
        return False


async def _watch_forwarder(reports: socket.socket, server: Process, forwarding: asyncio.Event) -> None:
    """Kills the server once its forwarder has ended, since nothing reaches it then. Both are started again."""
    with reports:
        reports.setblocking(False)
        while await asyncio.get_running_loop().sock_recv(reports, 100):
            forwarding.set()
    with suppress(TimeoutError):  # mostly the server has ended first, and its own status says why
        await asyncio.wait_for(server.wait(), 0.5)
        return
    with suppress(ProcessLookupError):
        server.kill()


def _listen(home: Home) -> socket.socket:
    """Opens the last run's port if it is still free, so that other workers keep working."""
    candidates = random.sample(PORTS, 100)
    if (record := last_record(home)) and record.info.temporal_ui:
        candidates.insert(0, int(record.info.temporal.rpartition(":")[2]))
    for port in candidates:
        with suppress(OSError):
            return socket.create_server((LOOPBACK, port), backlog=socket.SOMAXCONN)
    raise Problem(f"Temporal found no free port from {PORTS[0]} to {PORTS[-1]}. Free one and try again.")


def _listen_for_the_panel(home: Home) -> socket.socket:
    file = ui_socket(home)
    file.unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(file))
    file.chmod(0o600)
    listener.listen(socket.SOMAXCONN)
    atexit.register(file.unlink, missing_ok=True)  # some tools cannot copy a folder that has a socket
    return listener
