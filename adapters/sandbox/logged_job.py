"""A job that outlasts the call that started it, with its output in a log file of bounded size."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from a2d2.adapters.sandbox.job import Job
from a2d2.adapters.sandbox.launch import bash_command
from a2d2.adapters.sandbox.output import CHUNK_BYTES
from a2d2.adapters.sandbox.session import SandboxSession

MAX_LOG_BYTES = 1_000_000
READ_PAUSE_SECONDS = 0.01
"""Slows down a job that floods its log, which would otherwise keep the worker busy."""
PRINT_PID = 'echo $$; exec "$BASH" --norc -c "$1"'


class LoggedJob:
    def __init__(
        self,
        session: SandboxSession,
        command: str,
        log: Path,
        variables: Mapping[str, str],
        on_exit: Callable[[], None] = lambda: None,
    ) -> None:
        """`on_exit` is called if the job ends while its sandbox goes on."""
        self.log = log
        self.pid: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        """The job's process ID inside the sandbox. Empty if it never began."""
        self._job: Job | None = None
        *bash, script = bash_command(command)
        # Python holds back its output when that is no terminal, so a server's log would stay empty.
        variables = {"PYTHONUNBUFFERED": "1", **variables}
        log.write_bytes(b"")
        self.running = asyncio.create_task(self._run(session, [*bash, PRINT_PID, "bash", script], variables, on_exit))

    @property
    def has_ended(self) -> bool:
        """True as soon as its processes are gone, while `running` may still be copying their output."""
        return self.running.done() or (self._job is not None and self._job.returncode is not None)

    def last_output(self, limit_bytes: int) -> str:
        return self.log.read_bytes()[-limit_bytes:].decode(errors="replace").replace("\0", "").strip()

    async def _run(
        self, session: SandboxSession, command: list[str], variables: Mapping[str, str], on_exit: Callable[[], None]
    ) -> None:
        try:
            async with session.job(command, variables=variables, offline=True) as job:
                self._job = job
                await self._copy_output(job)
                self._append(f"\n[exit code {await job.wait(None)}]\n".encode())
                if job.reported_code is not None and session.is_up:
                    on_exit()
        finally:
            if not self.pid.done():
                self.pid.set_result("")

    async def _copy_output(self, job: Job) -> None:
        first = await job.stdout.readline()
        if first.strip().isdigit():
            self.pid.set_result(first.decode().strip())
        else:  # output from the launcher
            self._append(first)
        while chunk := await job.stdout.read(CHUNK_BYTES):
            self._append(chunk)
            await asyncio.sleep(READ_PAUSE_SECONDS)

    def _append(self, data: bytes) -> None:
        with suppress(OSError), self.log.open("a+b") as file:  # the disk is full, or the workspace is gone
            if file.tell() + len(data) > MAX_LOG_BYTES:
                file.seek(-MAX_LOG_BYTES // 2, 2)
                data = b"[earlier output left out]\n" + file.read() + data
                file.truncate(0)
            file.write(data)
