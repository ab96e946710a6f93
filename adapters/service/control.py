"""Starting and stopping the service."""

import os
import subprocess
import sys
import time
from importlib.metadata import version

from a2d2.adapters.service.logs import Log
from a2d2.adapters.service.processes import GRACE_SECONDS, end, end_children, find_supervisor, service_command
from a2d2.adapters.service.record import Part, ServiceInfo, live_record, running
from a2d2.adapters.temporal.embedded.privacy import must_be_open
from a2d2.adapters.temporal.embedded.program import ensure_server_program
from a2d2.config.home import Home
from a2d2.config.settings import Settings
from a2d2.domain.errors import Problem

START_SECONDS = 90


def ensure_service(home: Home, settings: Settings, *, with_worker: bool = False) -> ServiceInfo:
    """Returns once Temporal answers and, if asked, the worker polls. A service that is out of date is replaced."""
    service = running(home)
    if not (service and _is_current(service, settings)):
        _check_temporal(home, settings)
        if service and service.version != version("a2d2"):
            print(f"Restarting the service, which is version {service.version}, as {version('a2d2')}.", file=sys.stderr)
        if service:
            stop_service(home)
    seconds = START_SECONDS
    if frozen := describe_frozen_worker(home, settings):
        print(f"Warning: {frozen}", *(["Waiting for a worker ..."] if with_worker else []), sep="\n", file=sys.stderr)
        seconds += int(settings.machine.frozen_after_seconds)
    return _wait_until_ready(home, {"temporal", "worker"} if with_worker else {"temporal"}, seconds)


def describe_frozen_worker(home: Home, settings: Settings) -> str | None:
    if not ((record := live_record(home)) and record.worker_frozen):
        return None
    return (
        "The worker is frozen, so its tasks do not advance. The service replaces it once it has been silent for "
        f"{settings.machine.frozen_after_seconds:g} s. To do that now: a2d2 restart"
    )


def stop_service(home: Home) -> bool:
    """Stops every process of the service. Says whether any was running."""
    if supervisor := find_supervisor(home):
        end(supervisor, grace_seconds=3 * GRACE_SECONDS, activities_in=home)
    return end_children(home) or supervisor is not None


def _is_current(service: ServiceInfo, settings: Settings) -> bool:
    cluster = None if service.temporal_ui else service.temporal
    wanted = (version("a2d2"), settings.temporal.address or None, settings.temporal.namespace)
    is_accepted = settings.temporal.accept_open_server or not service.temporal_is_open
    return is_accepted and (service.version, cluster, service.namespace) == wanted


def _check_temporal(home: Home, settings: Settings) -> None:
    """Checks Temporal in the foreground, since in the background nobody would see a progress bar or a refused key."""
    if not settings.temporal.address:
        ensure_server_program(home)
        must_be_open(home, settings.temporal)
        return
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    from a2d2.adapters.temporal.connection import connect

    with ThreadPoolExecutor() as thread:  # the caller may be inside an event loop
        thread.submit(asyncio.run, connect(home, settings)).result()


def _wait_until_ready(home: Home, parts: set[Part], seconds: int) -> ServiceInfo:
    launch: _Launch | None = None
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        record = live_record(home)
        if record and parts <= record.ready and not ("worker" in parts and record.worker_frozen):
            return record.info
        if record and (failed := parts & record.failures.keys()):
            if launch and launch.process.pid == record.info.pids.supervisor:
                stop_service(home)
            raise _failed(min(failed), record.failures[min(failed)])
        # Of two launched at once, one finds the lock taken and ends. That is a failure only if no other is there.
        if not (launch and launch.process.poll() is None) and not find_supervisor(home):
            if launch and launch.process.returncode > 0:
                raise _failed("supervisor", launch.explain_exit())
            launch = _Launch(home)
        time.sleep(0.03)
    raise Problem(f"The service was not ready within {seconds} s. Read the logs in {home.logs}; then: a2d2 restart")


def _failed(process: str, cause: str) -> Problem:
    return Problem(f"The service's {process} process cannot start: {cause}\nMend the cause, then run: a2d2 restart")


class _Launch:
    """A supervisor started in the background, with no tie to the caller's terminal."""

    def __init__(self, home: Home) -> None:
        home.create()
        self.log = Log(home, "supervisor")
        with self.log.open() as output:
            self.offset = output.tell()
            self.process = subprocess.Popen(
                service_command("serve"),
                env=os.environ | {"A2D2_HOME": str(home.path)},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def explain_exit(self) -> str:
        return self.log.explain_exit(self.process.returncode, offset=self.offset)
