"""The sandbox that stays up while a task works. It holds the recipe's services and the model's background commands.

The worker that started it runs its commands. A file in the workspace names its first process, so that any other can
see it and stop it. Another worker that has a command to run replaces it.
"""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from weakref import WeakValueDictionary

from a2d2.adapters.sandbox.background import BackgroundCommand, BackgroundCommands, NoBackground, take_ended
from a2d2.adapters.sandbox.job import Job
from a2d2.adapters.sandbox.output import Output
from a2d2.adapters.sandbox.processes import Process, kill
from a2d2.adapters.sandbox.sandbox import NO_VARIABLES, Sandbox
from a2d2.adapters.sandbox.services import ServiceFailed, Services
from a2d2.adapters.sandbox.session import SandboxSession
from a2d2.adapters.service.locks import long_wait
from a2d2.domain.value import Value

__all__ = ["OnServiceFailure", "OnStart", "ServiceFailed", "StandingSandbox"]

OnStart = Callable[[Process], None]
OnServiceFailure = Callable[[ServiceFailed], None]

log = logging.getLogger(__name__)


class _Record(Value):
    process: Process
    folder: str
    """A workspace that is restored from a backup has the record of the original."""


class _Standing:
    """A standing sandbox that this process has started."""

    def __init__(self, session: SandboxSession) -> None:
        self.session, self.services, self.background = session, Services(session), BackgroundCommands(session)
        self.mounted = _mounted(session.sandbox)

    def fits(self, sandbox: Sandbox, open_network: bool) -> bool:
        has = (self.session.sandbox, self.session.open_network, self.mounted)
        return self.session.is_up and has == (sandbox, open_network, _mounted(sandbox))


_started: dict[Path, _Standing] = {}
_locks: WeakValueDictionary[Path, asyncio.Lock] = WeakValueDictionary()


class StandingSandbox:
    """A task's long-lived sandbox. Commands begin after `on_start` returns; killing the process it is given ends all.

    A service that fails raises ServiceFailed. With `on_service_failure`, that is called and the command runs anyway.
    """

    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox
        self._record = sandbox.folder / "standing.json"
        self._lock = _locks.setdefault(sandbox.folder, asyncio.Lock())

    @property
    def is_up(self) -> bool:
        return self._process() is not None

    async def run(
        self,
        command: str,
        *,
        timeout_seconds: float,
        on_start: OnStart | None = None,
        on_output: Callable[[bytes], None] | None = None,
        variables: Mapping[str, str] = NO_VARIABLES,
        offline: bool = False,
        on_service_failure: OnServiceFailure | None = None,
    ) -> Output:
        """Runs a command and kills all that it leaves. `offline` sets no proxy variables unless a host is allowed."""
        session = (await self._bring_up(on_start, on_service_failure)).session
        async with long_wait():
            return await session.run(
                command, timeout_seconds=timeout_seconds, on_output=on_output, variables=variables, offline=offline
            )

    async def run_in_background(
        self, command: str, *, on_start: OnStart | None = None, on_service_failure: OnServiceFailure | None = None
    ) -> BackgroundCommand:
        if self._sandbox.settings.kind == "command":
            raise NoBackground(
                "This sandbox starts each command on its own, so none can stay in the background. "
                "Start the program with `&` in the command that needs it."
            )
        return await (await self._bring_up(on_start, on_service_failure)).background.start(command)

    def take_ended_commands(self) -> list[str]:
        """The background commands that were ended with their sandbox. Each is returned once."""
        standing = _started.get(self._sandbox.folder)
        return take_ended(self._sandbox, standing.background if standing and standing.session.is_up else None)

    @asynccontextmanager
    async def attach(
        self,
        command: Sequence[str],
        variables: Mapping[str, str],
        on_start: OnStart,
        on_refusals: Callable[[Sequence[str]], None],
    ) -> AsyncIterator[Job]:
        """Runs a program to talk to through pipes. The sandbox has network for it, and so ends with it."""
        try:
            session = (await self._bring_up(on_start, log.warning, open_network=True)).session
            async with session.job(command, users_variables=variables, pipes=True) as job:
                try:
                    yield job
                finally:
                    on_refusals(session.refused_hosts(job))
        finally:
            # Not `stop`: by now a later attempt may have a sandbox of its own.
            if (standing := _started.get(self._sandbox.folder)) and standing.session.sandbox is self._sandbox:
                await asyncio.shield(self._close_own())

    async def stop(self) -> None:
        """Stops the services and background commands, whichever worker started them, and waits until they are gone."""
        await self._close_own()
        if process := self._process():
            await asyncio.to_thread(kill, process)

    async def _close_own(self) -> None:
        if standing := _started.pop(self._sandbox.folder, None):
            await standing.session.aclose()

    async def _bring_up(
        self, on_start: OnStart | None, on_service_failure: OnServiceFailure | None, *, open_network: bool = False
    ) -> _Standing:
        open_network = open_network or self._sandbox.settings.network == "always"
        async with self._lock:
            standing = _started.get(self._sandbox.folder)
            if not (standing and standing.fits(self._sandbox, open_network)):
                standing = await self._replace(on_start, open_network)
            elif on_start:
                on_start(standing.session.process)
            try:
                async with long_wait():
                    await standing.services.start()
            except ServiceFailed as failure:
                if on_service_failure is None:
                    raise
                on_service_failure(failure)
            return standing

    async def _replace(self, on_start: OnStart | None, open_network: bool) -> _Standing:
        # First the new one: `on_start` refuses a superseded attempt, which must not end its successor's sandbox.
        session = SandboxSession(self._sandbox, open_network=open_network)
        await session.start(on_start)
        try:
            await self.stop()
            self._record.write_text(
                _Record(process=session.process, folder=str(self._sandbox.folder)).model_dump_json()
            )
        except BaseException:
            await session.aclose()
            raise
        for folder in [folder for folder, standing in _started.items() if not standing.session.is_up]:
            del _started[folder]
        _started[self._sandbox.folder] = _Standing(session)
        return _started[self._sandbox.folder]

    def _process(self) -> Process | None:
        with suppress(FileNotFoundError, ValueError):  # a record that is cut short names a sandbox with nothing in it
            record = _Record.model_validate_json(self._record.read_bytes())
            if record.folder == str(self._sandbox.folder) and record.process.is_alive:
                return record.process
        return None


def _mounted(sandbox: Sandbox) -> list[int]:
    """Identifies the mounted folders, to detect one that was replaced, which a running sandbox would not see."""
    folders = (sandbox.clone, sandbox.home, sandbox.temporary, sandbox.reports, sandbox.packages)
    return [folder.stat().st_ino for folder in folders if folder and folder.exists()]
