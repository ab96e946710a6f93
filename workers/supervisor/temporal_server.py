"""The embedded Temporal server: its ports, its command line, and how to tell that it answers."""

import asyncio
import os
import random
import socket
import subprocess
from asyncio.subprocess import DEVNULL, Process
from contextlib import suppress
from typing import BinaryIO

from a2d2.adapters.programs import ensure_program
from a2d2.adapters.service.processes import server_mark
from a2d2.adapters.service.record import Part, last_record
from a2d2.config.home import Home

# The server has no login.
LOOPBACK = "127.0.0.1"

# Below the ports that the system hands out, so that no other connection takes ours while the server restarts.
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


class TemporalServer:
    name: Part = "temporal"

    def __init__(self, home: Home, namespace: str) -> None:
        self.home = home
        self.namespace = namespace
        self.program = ensure_program("temporal")
        self.port, self.ui_port = _choose_ports(home)
        self.address = f"{LOOPBACK}:{self.port}"
        self.ui_url = f"http://{LOOPBACK}:{self.ui_port}"
        # The user's Temporal variables and profiles (found through these two folders) are meant for another server.
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("TEMPORAL_")}
        self.environment |= {"HOME": str(home.run), "XDG_CONFIG_HOME": str(home.run)}

    async def start(self, log: BinaryIO) -> Process:
        return await asyncio.create_subprocess_exec(
            *(self.program, "server", *server_mark(self.home), *TUNING, NO_REPORTS),
            *(f"--ip={LOOPBACK}", f"--port={self.port}", f"--ui-port={self.ui_port}", f"--namespace={self.namespace}"),
            env=self.environment,
            stdin=DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )

    async def wait_until_ready(self, process: Process) -> None:
        # The UI's port opens last. A client that comes earlier waits out a second of back-off.
        while not (_is_listening(self.ui_port) and await self._raise_retention()):
            await asyncio.sleep(0.02)

    async def _raise_retention(self) -> bool:
        """Raises the retention through the server's own program, which spares the supervisor the SDK's memory."""
        command = [
            *(str(self.program), "operator", "namespace", "update", f"--retention={RETENTION_HOURS}h"),
            *(f"--address={self.address}", f"--namespace={self.namespace}"),
        ]
        with suppress(subprocess.TimeoutExpired):
            update = await asyncio.to_thread(subprocess.run, command, env=self.environment, stdout=DEVNULL, timeout=10)
            return update.returncode == 0
        return False


def _choose_ports(home: Home) -> tuple[int, int]:
    """Returns the last run's ports where they are still free, so that bookmarks and other workers keep working."""
    candidates = random.sample(PORTS, 100)
    if (record := last_record(home)) and record.info.temporal_ui:
        earlier = [int(address.rpartition(":")[2]) for address in (record.info.temporal, record.info.temporal_ui)]
    else:
        earlier = candidates[:2]
    spare = (port for port in candidates if port not in earlier and _is_free(port))
    port, ui_port = (port if _is_free(port) else next(spare) for port in earlier)
    return port, ui_port


def _is_free(port: int) -> bool:
    with suppress(OSError), socket.create_server((LOOPBACK, port)):
        return True
    return False


def _is_listening(port: int) -> bool:
    with suppress(OSError), socket.create_connection((LOOPBACK, port), timeout=1):
        return True
    return False
