"""The command lines that start a program in each kind of sandbox."""

import os
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import psutil

from a2d2.adapters.programs import ensure_program
from a2d2.adapters.sandbox.bubblewrap import INIT, bubblewrap_command
from a2d2.adapters.sandbox.processes import COMMAND_VARIABLE
from a2d2.adapters.sandbox.sandbox import Sandbox
from a2d2.domain.errors import Problem

# Holds the command back until a line arrives. If the worker dies first, none does.
HOLD_BACK = f'read -r {COMMAND_VARIABLE} && export {COMMAND_VARIABLE} && exec "$@"'
PYTHON = Path(sys.executable).resolve()
INSIDE = Path(__file__).resolve().with_name("inside")
RUN_SERVER = "import sys; sys.path.append(sys.argv.pop(1)); from inside.server import main; main()"
MEMORY_SHARE = 0.75
"""How much of the machine's memory one sandbox may use, unless `sandbox.max_memory_mb` says."""


def bash_command(command: str) -> list[str]:
    if "\0" in command:
        raise Problem("A command cannot contain a NUL character. Write it as an escape, such as printf '\\0'.")
    return ["bash", "--norc", "-c", command.encode(errors="replace").decode()]


def single_command(sandbox: Sandbox, command: Sequence[str]) -> list[str]:
    """Runs the command in a sandbox that ends with it, once a line arrives on stdin."""
    if sandbox.is_bubblewrap:
        wrapper = [*bubblewrap_command(_bubblewrap(), sandbox), *INIT]
    else:
        wrapper = [str(PYTHON), "-I", "-S", str(INSIDE / "reaper.py"), str(os.getpid()), *launcher(sandbox)]
    return ["/bin/sh", "-c", f"{HOLD_BACK} </dev/null", "sh", *wrapper, *command]


def server_command(sandbox: Sandbox, ports: Sequence[int], certificates: Sequence[Path]) -> list[str]:
    """Runs the server once a line arrives on stdin. Only bubblewrap can hold it; a launcher goes around each job."""
    memory_mb = sandbox.settings.max_memory_mb or int(psutil.virtual_memory().total * MEMORY_SHARE) // 2**20
    numbers = (sandbox.settings.max_processes, memory_mb, *ports)
    server = [str(PYTHON), "-I", "-S", "-B", "-c", RUN_SERVER, str(INSIDE.parent), *map(str, numbers)]
    if sandbox.is_bubblewrap:
        needed = [INSIDE, *certificates]
        server[:0] = bubblewrap_command(_bubblewrap(), sandbox, programs=[PYTHON.parent], read=needed, own_user=True)
    return ["/bin/sh", "-c", HOLD_BACK, "sh", *server]


def launcher(sandbox: Sandbox) -> list[str]:
    words = sandbox.settings.command if sandbox.settings.kind == "command" else ()
    return [word.replace("{workspace}", str(sandbox.folder)).replace("{clone}", str(sandbox.clone)) for word in words]


@cache
def _bubblewrap() -> Path:
    return ensure_program("bwrap")
