"""Starts a recipe's services in a running sandbox, and starts again those that have ended."""

import asyncio
import time

from a2d2.adapters.sandbox.logged_job import LoggedJob
from a2d2.adapters.sandbox.session import START_SECONDS, SandboxSession
from a2d2.domain.environment.recipe import Service
from a2d2.domain.environment.services import DATA_VARIABLE
from a2d2.domain.errors import Problem

READY_SECONDS = 60
PROBE_SECONDS = 10
POLL_SECONDS = 0.1
QUOTED_BYTES = 2000


class ServiceFailed(Problem):
    """A service of the recipe did not start, or did not get ready."""


class Services:
    def __init__(self, session: SandboxSession) -> None:
        self._session = session
        self._jobs: dict[str, LoggedJob] = {}
        self._ready: set[LoggedJob] = set()

    async def start(self) -> None:
        """Starts the services in order, each once the last is ready or has failed. Raises ServiceFailed if any has."""
        recipe, failures = self._session.sandbox.recipe, []
        for name, service in recipe.services.items() if recipe else ():
            try:
                await self._start(name, service)
            except ServiceFailed as failure:
                failures.append(str(failure))
        if failures:
            raise ServiceFailed("\n".join(failures))

    async def _start(self, name: str, service: Service) -> None:
        job = self._jobs.get(name)
        wait_seconds = 0  # one that was too slow before must not hold up every command
        if job is None or job.has_ended:
            await self._refuse_if_already_up(name, service)
            job = self._jobs[name] = self._launch(name, service)
            await asyncio.wait([job.pid], timeout=START_SECONDS)  # or a command could overtake one with no `ready`
            wait_seconds = READY_SECONDS
        deadline = time.monotonic() + wait_seconds
        while job not in self._ready:
            answers = await self._answers(service)
            if job.running.done() or (not answers and time.monotonic() > deadline):
                how = "ended" if job.running.done() else f"was not ready within {READY_SECONDS} s"
                said = job.last_output(QUOTED_BYTES) or "(nothing)"
                raise ServiceFailed(f"The service `{name}` {how}. Check `workspace.services`. It printed:\n{said}")
            if answers:
                self._ready.add(job)
            else:
                await asyncio.wait([job.running], timeout=POLL_SECONDS)

    def _launch(self, name: str, service: Service) -> LoggedJob:
        sandbox = self._session.sandbox
        data = sandbox.temporary_inside / "a2d2-services" / name
        command = f'mkdir -p "${DATA_VARIABLE}" || exit; {service.command}'
        return LoggedJob(self._session, command, sandbox.outputs / f"service-{name}.log", {DATA_VARIABLE: str(data)})

    async def _answers(self, service: Service) -> bool:
        if service.ready is None:
            return True
        return (await self._session.run(service.ready, timeout_seconds=PROBE_SECONDS, offline=True)).exit_code == 0

    async def _refuse_if_already_up(self, name: str, service: Service) -> None:
        """Refuses a service that answers before it is started. Tests could otherwise empty the user's own database."""
        shares_ports = not self._session.sandbox.is_bubblewrap or self._session.network.forwarded
        if shares_ports and service.ready and await self._answers(service):
            raise ServiceFailed(
                f"The service `{name}` was not started, because its `ready` command succeeds already: another server "
                "on this machine has its port. Stop that server, or give the service another port."
            )
