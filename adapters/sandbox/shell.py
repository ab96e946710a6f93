"""Runs one command in a sandbox of its own, and leaves nothing of it running."""

import asyncio
import errno
from collections.abc import Callable, Mapping
from contextlib import aclosing, nullcontext

from a2d2.adapters.sandbox.launch import bash_command, single_command
from a2d2.adapters.sandbox.output import DRAIN_SECONDS, Capture, Output
from a2d2.adapters.sandbox.processes import Process, kill, kill_marked
from a2d2.adapters.sandbox.project_env import in_project_env
from a2d2.adapters.sandbox.sandbox import NO_VARIABLES, WORKSPACE_VARIABLE, Sandbox
from a2d2.adapters.sandbox.session import SandboxSession
from a2d2.adapters.sandbox.timeouts import wait_while_awake
from a2d2.adapters.service.locks import long_wait
from a2d2.domain.errors import Problem


class Shell:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox

    async def run(
        self,
        command: str,
        *,
        timeout_seconds: float,
        network: bool = False,
        on_start: Callable[[Process], None] | None = None,
        on_output: Callable[[bytes], None] | None = None,
        variables: Mapping[str, str] = NO_VARIABLES,
        long: bool = False,
    ) -> Output:
        """Runs the command, once `on_start` has returned. A backup does not wait for a `long` one."""
        sandbox = self._sandbox
        if network or sandbox.recipe is not None:  # the project's code, whose processes and memory a session limits
            open_network = network or sandbox.settings.network == "always"
            async with aclosing(SandboxSession(sandbox, open_network=open_network)) as session:
                await session.start(on_start)
                async with long_wait() if long else nullcontext():
                    return await session.run(
                        command,
                        timeout_seconds=timeout_seconds,
                        on_output=on_output,
                        variables=variables,
                        offline=not open_network,
                    )
        transport, listener = await self._spawn(command, variables, Capture(sandbox.outputs, on_output))
        try:
            process = Process.of(transport.get_pid())
            if on_start:
                on_start(process)
            gate = transport.get_pipe_transport(0)
            assert isinstance(gate, asyncio.WriteTransport)
            gate.write(f"{process.mark}\n".encode())
            async with long_wait() if long else nullcontext():
                exit_code = await self._see_out(process, transport, listener, timeout_seconds)
            await asyncio.wait([listener.drained], timeout=DRAIN_SECONDS)
        finally:
            transport.close()
        return listener.capture.output(exit_code)

    async def stop(self) -> None:
        """Kills every command in this workspace, whichever worker started it."""
        await asyncio.to_thread(kill_marked, WORKSPACE_VARIABLE, str(self._sandbox.folder))

    async def _see_out(
        self, process: Process, transport: asyncio.SubprocessTransport, listener: "_Listener", timeout_seconds: float
    ) -> int | None:
        try:
            await wait_while_awake(listener.exited, timeout_seconds)
        finally:
            code = transport.get_returncode()
            # A bubblewrap that ends by itself has taken everything with it, which saves a search of all processes.
            if code is None or code < 0 or not self._sandbox.is_bubblewrap:
                await asyncio.shield(asyncio.to_thread(kill, process))
        return code if code is None or code >= 0 else 128 - code

    async def _spawn(
        self, command: str, variables: Mapping[str, str], capture: Capture
    ) -> tuple[asyncio.SubprocessTransport, "_Listener"]:
        bash = in_project_env(self._sandbox, bash_command(command), variables)
        words = await asyncio.to_thread(single_command, self._sandbox, bash)
        try:
            return await asyncio.get_running_loop().subprocess_exec(
                lambda: _Listener(capture),
                *(word.encode(errors="surrogateescape") for word in words),
                stderr=asyncio.subprocess.STDOUT,
                cwd=self._sandbox.clone,
                env=self._sandbox.environment(network=False),
                start_new_session=True,
            )
        except OSError as error:
            if error.errno == errno.E2BIG:
                raise Problem("The command is too long. Put it in a file with the editor, and run that.") from None
            raise Problem(f"Cannot run a command in {self._sandbox.clone}: {error.strerror}.") from error


class _Listener(asyncio.SubprocessProtocol):
    """Reports the command's exit apart from the end of its output, which a background process may hold open."""

    def __init__(self, capture: Capture) -> None:
        self.capture = capture
        self.exited = asyncio.get_running_loop().create_future()
        self.drained = asyncio.get_running_loop().create_future()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.capture.add(data)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 1:
            self.drained.set_result(None)

    def process_exited(self) -> None:
        self.exited.set_result(None)
