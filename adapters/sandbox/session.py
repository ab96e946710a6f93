"""A running sandbox: the server in it, its network, and the jobs that it runs. It ends with the worker."""

import asyncio
import socket
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from uuid import uuid4

from a2d2.adapters.sandbox.job import Job
from a2d2.adapters.sandbox.launch import bash_command, launcher, server_command
from a2d2.adapters.sandbox.network import SandboxNetwork
from a2d2.adapters.sandbox.output import CHUNK_BYTES, DRAIN_SECONDS, Capture, Output
from a2d2.adapters.sandbox.processes import Process, kill, kill_marked
from a2d2.adapters.sandbox.project_env import in_project_env
from a2d2.adapters.sandbox.sandbox import NO_VARIABLES, Sandbox
from a2d2.domain.errors import Fault, Problem

JOB_VARIABLE = "A2D2_JOB"
START_SECONDS = 60
STOP_SECONDS = 5
"""A job that has not ended by then is ended with the whole sandbox."""
MAX_REFUSALS = 10


class StartFailed(Fault):
    def __init__(self, said: str) -> None:
        super().__init__(f"The sandbox did not start: {said}\nFind out why with: a2d2 doctor")
        self.said = said


class SandboxSession:
    def __init__(self, sandbox: Sandbox, *, open_network: bool) -> None:
        self.sandbox, self.open_network = sandbox, open_network
        self.network = SandboxNetwork(sandbox, is_open=open_network)
        self.process: Process
        """Killing it ends the sandbox."""
        self._control: socket.socket
        self._serving: asyncio.Task[None] | None = None
        self._closing = asyncio.Event()
        self._refusals: dict[Job, dict[str, None]] = {}

    @property
    def is_up(self) -> bool:
        return self._serving is not None and not self._closing.is_set() and self.process.is_alive

    async def start(self, on_start: Callable[[Process], None] | None) -> None:
        """Starts the sandbox. Nothing runs in it until `on_start` has returned."""
        async with AsyncExitStack() as stack:
            server = await self._spawn_server(stack)
            if on_start:
                on_start(self.process)
            self._control.send(f"{self.process.mark}\n".encode())
            listeners = [stack.enter_context(listener) for listener in await self._receive_listeners(server)]
            await stack.enter_async_context(self.network.serve(listeners, self._note_refusal))
            self._serving = asyncio.create_task(self._serve(server, stack.pop_all()))

    async def aclose(self) -> None:
        """Stops the sandbox, and returns when all of its processes are gone."""
        self._closing.set()
        if self._serving:
            await asyncio.wait([self._serving])

    async def run(
        self,
        command: str,
        *,
        timeout_seconds: float,
        on_output: Callable[[bytes], None] | None = None,
        variables: Mapping[str, str] = NO_VARIABLES,
        offline: bool = False,
    ) -> Output:
        capture = Capture(self.sandbox.outputs, on_output)
        async with self.job(bash_command(command), variables=variables, offline=offline) as job:
            reading = asyncio.create_task(_read(job, capture))
            try:
                exit_code = await job.wait(timeout_seconds)
                await self._end(job)
                await asyncio.wait([reading], timeout=DRAIN_SECONDS)
            finally:
                reading.cancel()
            if reading.done():
                reading.result()  # `on_output` may have raised
            return capture.output(exit_code).but(refused_hosts=self.refused_hosts(job))

    @asynccontextmanager
    async def job(
        self,
        command: Sequence[str],
        *,
        variables: Mapping[str, str] = NO_VARIABLES,
        users_variables: Mapping[str, str] = NO_VARIABLES,
        offline: bool = False,
        pipes: bool = False,
    ) -> AsyncIterator[Job]:
        """Runs a program and kills all that it leaves. A launcher gets `users_variables`; no command line does."""
        command = [*launcher(self.sandbox), *in_project_env(self.sandbox, command, variables)]
        mark = uuid4().hex
        environment = {**self.network.variables(offline=offline), **users_variables, JOB_VARIABLE: mark}
        job = await Job.start(self._control, command, environment, pipes=pipes)
        self._refusals[job] = {}
        try:
            yield job
        finally:
            del self._refusals[job]
            try:
                await asyncio.shield(self._end(job))
                if not self.sandbox.is_bubblewrap:  # only Linux hands a job's orphans to its reaper
                    await asyncio.shield(asyncio.to_thread(kill_marked, JOB_VARIABLE, mark))
            finally:
                job.close()

    def refused_hosts(self, job: Job) -> tuple[str, ...]:
        """The hosts that the proxy has refused to any job of the sandbox since this job began."""
        return tuple(self._refusals[job])

    def _note_refusal(self, host: str) -> None:
        for hosts in self._refusals.values():
            if len(hosts) < MAX_REFUSALS:
                hosts[host] = None

    async def _end(self, job: Job) -> None:
        if job.returncode is None:
            job.terminate()
            if await job.wait(STOP_SECONDS) is None:
                await self.aclose()

    async def _spawn_server(self, stack: AsyncExitStack) -> asyncio.subprocess.Process:
        sandbox, network = self.sandbox, self.network
        self._control, theirs = socket.socketpair()
        stack.enter_context(self._control).setblocking(False)
        try:
            with theirs:
                await asyncio.to_thread(self._prepare_files)
                command = await asyncio.to_thread(server_command, sandbox, network.ports, network.certificates)
                server = await asyncio.create_subprocess_exec(
                    *command,
                    stdin=theirs.fileno(),
                    stdout=asyncio.subprocess.PIPE,
                    stderr=asyncio.subprocess.STDOUT,
                    cwd=sandbox.clone,
                    env=sandbox.environment(network=self.open_network),
                    start_new_session=True,
                )
        except OSError as error:
            raise Problem(f"Cannot run a command in {sandbox.clone}: {error.strerror}.") from error
        self.process = Process.of(server.pid)
        stack.push_async_callback(self._kill, server)
        return server

    def _prepare_files(self) -> None:
        self.sandbox.reports.mkdir(exist_ok=True)  # a workspace of 0.1.0 has none
        self.network.write_home_files()

    async def _receive_listeners(self, server: asyncio.subprocess.Process) -> list[socket.socket]:
        loop, readable = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(self._control, readable.set)
        try:
            with suppress(OSError):  # a timeout is one too
                await asyncio.wait_for(readable.wait(), START_SECONDS)
                greeting, descriptors, _, _ = socket.recv_fds(self._control, 1, len(self.network.ports))
                if greeting:
                    return [_not_inherited(socket.socket(fileno=descriptor)) for descriptor in descriptors]
        finally:
            loop.remove_reader(self._control)
        await asyncio.to_thread(kill, self.process)
        said = (await server.communicate())[0].decode(errors="replace").strip()
        raise StartFailed(said or "it was stopped")

    async def _serve(self, server: asyncio.subprocess.Process, stack: AsyncExitStack) -> None:
        async with stack:
            ended = asyncio.create_task(server.wait())
            ended.add_done_callback(lambda _: self._closing.set())
            await self._closing.wait()

    async def _kill(self, server: asyncio.subprocess.Process) -> None:
        self._closing.set()
        if self.sandbox.is_bubblewrap:
            self._control.close()  # the server exits, which is quicker than a signal that it ignores
        await asyncio.shield(asyncio.to_thread(kill, self.process))
        await server.wait()


async def _read(job: Job, capture: Capture) -> None:
    while chunk := await job.stdout.read(CHUNK_BYTES):
        capture.add(chunk)


def _not_inherited(listener: socket.socket) -> socket.socket:
    listener.set_inheritable(False)
    return listener
