"""Runs one command in a task's clone, and leaves nothing of it running."""

import asyncio
import errno
import os
import sys
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, nullcontext
from functools import cache
from pathlib import Path

from a2d2.adapters.programs import ensure_program
from a2d2.adapters.service_steps import long_wait
from a2d2.adapters.shell.bubblewrap import bubblewrap_command
from a2d2.adapters.shell.output import Capture, Output
from a2d2.adapters.shell.processes import COMMAND_VARIABLE, Process, kill, kill_marked
from a2d2.adapters.shell.project_env import in_project_env
from a2d2.adapters.shell.sandbox import NO_VARIABLES, WORKSPACE_VARIABLE, Sandbox
from a2d2.domain.errors import Problem

# Holds the command back until a line arrives. If the worker dies first, none does.
HOLD_BACK = f'read -r {COMMAND_VARIABLE} && export {COMMAND_VARIABLE} && exec "$@"'
GATE = ("/bin/sh", "-c", f"{HOLD_BACK} </dev/null", "sh")
# Inside bubblewrap stderr joins stdout, which would garble a protocol. So it is smuggled in as descriptor 3.
OPEN_GATE = ("/bin/sh", "-c", f"{HOLD_BACK} 3>&2", "sh")
OWN_STDERR = ("/bin/sh", "-c", 'exec "$@" 2>&3 3>&-', "sh")
KEEPER = (sys.executable, "-I", "-S", str(Path(__file__).with_name("keeper.py")))
DRAIN_SECONDS = 1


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
        """The command begins only after `on_start` has returned. A backup does not wait for a `long` one."""
        network = network or self._sandbox.settings.network == "always"
        capture = Capture(self._sandbox.outputs, on_output)
        transport, listener = await self._spawn(command, variables, network, capture)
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

    @asynccontextmanager
    async def attach(
        self, command: Sequence[str], variables: Mapping[str, str], on_start: Callable[[Process], None]
    ) -> AsyncIterator[asyncio.subprocess.Process]:
        """A program to talk to through pipes, with network. It begins only after `on_start` has returned."""
        sandbox, pipe = self._sandbox, asyncio.subprocess.PIPE
        wrapper = await asyncio.to_thread(self._wrapper, True)
        command = in_project_env(sandbox, command, NO_VARIABLES)
        child = await asyncio.create_subprocess_exec(
            *(*OPEN_GATE, *wrapper, *(OWN_STDERR if sandbox.settings.kind == "bubblewrap" else ()), *command),
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            cwd=sandbox.clone,
            env=sandbox.environment(network=True) | dict(variables),
            start_new_session=True,
        )
        process = Process.of(child.pid)
        try:
            on_start(process)
            assert child.stdin
            child.stdin.write(f"{process.mark}\n".encode())
            yield child
        finally:
            await asyncio.shield(asyncio.to_thread(kill, process))

    async def stop(self) -> None:
        """Kills every command in this workspace, whichever worker started it."""
        await asyncio.to_thread(kill_marked, WORKSPACE_VARIABLE, str(self._sandbox.folder))

    async def _see_out(
        self, process: Process, transport: asyncio.SubprocessTransport, listener: "_Listener", timeout_seconds: float
    ) -> int | None:
        try:
            await asyncio.wait([listener.exited], timeout=timeout_seconds)
        finally:
            code = transport.get_returncode()
            # A bubblewrap that ends by itself has taken everything with it, which saves a search of all processes.
            if code is None or code < 0 or self._sandbox.settings.kind != "bubblewrap":
                await asyncio.shield(asyncio.to_thread(kill, process))
        return code if code is None or code >= 0 else 128 - code

    async def _spawn(
        self, command: str, variables: Mapping[str, str], network: bool, capture: Capture
    ) -> tuple[asyncio.SubprocessTransport, "_Listener"]:
        if "\0" in command:
            raise Problem("A command cannot contain a NUL character. Write it as an escape, such as printf '\\0'.")
        wrapper = await asyncio.to_thread(self._wrapper, network)
        bash = ("bash", "--norc", "-c", command.encode(errors="replace").decode())
        try:
            return await asyncio.get_running_loop().subprocess_exec(
                lambda: _Listener(capture),
                *(
                    *GATE,
                    *wrapper,
                    *(word.encode(errors="surrogateescape") for word in in_project_env(self._sandbox, bash, variables)),
                ),
                stderr=asyncio.subprocess.STDOUT,
                cwd=self._sandbox.clone,
                env=self._sandbox.environment(network=network),
                start_new_session=True,
            )
        except OSError as error:
            if error.errno == errno.E2BIG:
                raise Problem("The command is too long. Put it in a file with the editor, and run that.") from None
            raise Problem(f"Cannot run a command in {self._sandbox.clone}: {error.strerror}.") from error

    def _wrapper(self, network: bool) -> list[str]:
        sandbox = self._sandbox
        if sandbox.settings.kind == "bubblewrap":
            return bubblewrap_command(_bubblewrap(), sandbox, network=network)
        launcher = sandbox.settings.command if sandbox.settings.kind == "command" else ()
        folder, clone = str(sandbox.folder), str(sandbox.clone)
        words = (word.replace("{workspace}", folder).replace("{clone}", clone) for word in launcher)
        return [*KEEPER, str(os.getpid()), *words]


class _Listener(asyncio.SubprocessProtocol):
    """Tells the command's end from the end of its output, which a background process may hold open."""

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


@cache
def _bubblewrap() -> Path:
    return ensure_program("bwrap")
