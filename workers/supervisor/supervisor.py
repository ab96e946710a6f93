"""Keeps the embedded server, one worker and the panel running. A home has one supervisor: the holder of its lock."""

import asyncio
import logging
import os
import signal
import time
from contextlib import suppress
from importlib.metadata import version
from typing import Any, TextIO

from a2d2.adapters.service.logs import Log
from a2d2.adapters.service.processes import end_children, lock_file
from a2d2.adapters.service.record import Part, Pids, ServiceInfo, ServiceRecord
from a2d2.adapters.temporal.embedded.ui import ui_login_url
from a2d2.config.files import take_lock
from a2d2.config.home import Home
from a2d2.config.settings import Settings
from a2d2.domain.errors import Problem
from a2d2.workers.supervisor.panel_process import SupervisedPanel
from a2d2.workers.supervisor.temporal_server import TemporalServer
from a2d2.workers.supervisor.worker_process import SupervisedWorker

logger = logging.getLogger(__name__)

# The wait before a restart, by how many runs in a row have ended within STABLE_SECONDS of being ready.
BACKOFF_SECONDS = (0, 0, 0.5, 1, 2, 5, 10, 30)
STABLE_SECONDS = 1

Child = TemporalServer | SupervisedWorker | SupervisedPanel


async def serve(home: Home, settings: Settings) -> None:
    with _take_lock(home) as lock:
        if end_children(home):
            logger.info("Ended what an earlier supervisor left running")
        await Supervisor(home, settings, lock).run()


def _take_lock(home: Home) -> TextIO:
    home.run.mkdir(exist_ok=True)
    lock = lock_file(home).open("a")
    if not take_lock(lock, wait=False):
        lock.close()
        raise Problem(f"The service of {home.path} is already running. Stop it first with: a2d2 down")
    lock.truncate(0)
    print(os.getpid(), file=lock, flush=True)
    return lock


class Supervisor:
    def __init__(self, home: Home, settings: Settings, lock: TextIO) -> None:
        temporal = settings.temporal
        self.home = home
        self.lock = lock
        self.stopping = asyncio.Event()
        server = None if temporal.address else TemporalServer(home, temporal)
        worker = SupervisedWorker(home, settings.machine.frozen_after_seconds, self._set_frozen)
        panel = SupervisedPanel(home)
        self.children: list[Child] = [child for child in (server, worker, panel) if child]
        self.info = ServiceInfo(
            temporal=server.address if server else str(temporal.address),
            namespace=temporal.namespace,
            temporal_ui=ui_login_url(panel.login_url) if server else None,
            temporal_is_open=bool(server and server.is_open),
            panel=panel.login_url,
            pids=Pids(supervisor=os.getpid()),
            version=version("a2d2"),
        )
        self.ready: set[Part] = set() if server else {"temporal"}
        self.failures: dict[Part, str] = {}
        self.worker_frozen = False

    async def run(self) -> None:
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, self.stopping.set)
        self._record().save(self.home)
        logger.info(
            "Serving %s with Temporal at %s; logs are in %s", self.home.path, self.info.temporal, self.home.logs
        )
        jobs = [self.stopping.wait(), self._trim_logs(), *map(self._keep_running, self.children)]
        done, pending = await asyncio.wait(map(asyncio.ensure_future, jobs), return_when=asyncio.FIRST_COMPLETED)
        for job in pending:
            job.cancel()
        self.ready.clear()
        self._publish()
        await asyncio.gather(*pending, return_exceptions=True)
        await asyncio.to_thread(end_children, self.home)
        logger.info("Stopped")
        for job in done:
            job.result()

    async def _keep_running(self, child: Child) -> None:
        retries = 0
        while self._holds_lock():
            stable = await self._run_once(child, retrying=retries > 0)
            retries = 0 if stable else min(retries + 1, len(BACKOFF_SECONDS) - 1)
            await asyncio.sleep(BACKOFF_SECONDS[retries])

    async def _run_once(self, child: Child, *, retrying: bool) -> bool:
        """Runs the child until it ends. Returns whether it had been ready for STABLE_SECONDS."""
        log = Log(self.home, child.name)
        with log.open() as output:
            offset = output.tell()
            process = await child.start(output)
        self._set_pid(child.name, process.pid)
        readiness = asyncio.create_task(self._mark_ready(child, process))
        try:
            status = await process.wait()
        finally:
            readiness.cancel()
        logger.warning("The %s process ended with status %s; see %s", child.name, status, log.path)
        was_ready = child.name in self.ready
        # One false start may be bad luck, such as a race for a port. Being killed is not a failure to start.
        if retrying and not was_ready and status >= 0:
            with suppress(OSError):
                self.failures[child.name] = log.explain_exit(status, offset=offset)
        self.ready.discard(child.name)
        self._set_pid(child.name, None)
        return was_ready and time.monotonic() - readiness.result() > STABLE_SECONDS

    async def _mark_ready(self, child: Child, process: asyncio.subprocess.Process) -> float:
        """Records that the child is ready, and returns when that was."""
        await child.wait_until_ready(process)
        logger.info("The %s process is ready (pid %s)", child.name, process.pid)
        self.ready.add(child.name)
        self.failures.pop(child.name, None)
        self._publish()
        return time.monotonic()

    async def _trim_logs(self) -> None:
        while self._holds_lock():
            for process in "supervisor", "temporal", "worker", "panel":
                with suppress(OSError):
                    Log(self.home, process).trim()
            await asyncio.sleep(1)

    def _holds_lock(self) -> bool:
        """Whether the lock file still exists. Once deleted, it no longer keeps a second supervisor out."""
        return os.fstat(self.lock.fileno()).st_nlink > 0

    def _set_pid(self, part: Part, pid: int | None) -> None:
        change: dict[str, Any] = {part: pid}
        self.info = self.info.but(pids=self.info.pids.but(**change))
        self._publish()

    def _set_frozen(self, frozen: bool) -> None:
        if frozen != self.worker_frozen:
            self.worker_frozen = frozen
            self._publish()

    def _record(self) -> ServiceRecord:
        frozen = self.worker_frozen and "worker" in self.ready
        return ServiceRecord(info=self.info, ready=frozenset(self.ready), failures=self.failures, worker_frozen=frozen)

    def _publish(self) -> None:
        if not self._holds_lock():
            return
        try:
            self._record().save(self.home)
        except OSError as error:  # a full disk is no reason to stop supervising
            logger.warning("Could not record the service's state: %s", error)
