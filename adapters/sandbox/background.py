"""The model's background commands. Each has a file, so any worker can tell which ones ended with their sandbox."""

import asyncio
import time
from functools import partial
from pathlib import Path

from a2d2.adapters.sandbox.logged_job import LoggedJob
from a2d2.adapters.sandbox.sandbox import NO_VARIABLES, Sandbox
from a2d2.adapters.sandbox.session import START_SECONDS, SandboxSession
from a2d2.domain.errors import Problem
from a2d2.domain.value import Value

MAX_RUNNING = 8
KEPT_LOGS = 20


class NoBackground(Problem):
    """A background command cannot be started. The message is for the model."""


class BackgroundCommand(Value):
    pid: str
    log: str


class BackgroundCommands:
    def __init__(self, session: SandboxSession) -> None:
        self._session = session
        self._jobs: dict[Path, LoggedJob] = {}

    @property
    def running(self) -> dict[Path, LoggedJob]:
        """The running commands, by the file that names each."""
        self._jobs = {marker: job for marker, job in self._jobs.items() if not job.running.done()}
        return self._jobs

    async def start(self, command: str) -> BackgroundCommand:
        if len(self.running) >= MAX_RUNNING:
            pids = " ".join(job.pid.result() for job in self.running.values() if job.pid.done())
            raise NoBackground(f"{MAX_RUNNING} background commands are running already. First kill one of: {pids}")
        outputs = self._session.sandbox.outputs
        for old in sorted(outputs.glob("background-*.log"))[: 1 - KEPT_LOGS]:
            if old.with_suffix(".running") not in self.running:
                old.unlink()
        log = outputs / f"background-{time.time_ns() // 1000}.log"
        marker = log.with_suffix(".running")
        job = LoggedJob(self._session, command, log, NO_VARIABLES, on_exit=partial(marker.unlink, missing_ok=True))
        self._jobs[marker] = job
        marker.write_bytes(command.encode(errors="replace"))
        await asyncio.wait([job.pid], timeout=START_SECONDS)
        if not (job.pid.done() and job.pid.result()):
            raise NoBackground(f"The background command did not start. See {log}")
        return BackgroundCommand(pid=job.pid.result(), log=str(log))


def take_ended(sandbox: Sandbox, background: BackgroundCommands | None) -> list[str]:
    """The commands that were ended with their sandbox. Each is returned once."""
    commands = []
    for marker in sorted(
        set(sandbox.outputs.glob("background-*.running")) - set(background.running if background else ())
    ):
        commands.append(marker.read_bytes().decode(errors="replace"))
        marker.unlink()
    return commands
