"""Which of the programs that recipes need this machine has."""

import os
import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

from a2d2.adapters.sandbox.check import scratch_sandbox
from a2d2.adapters.sandbox.shell import Shell
from a2d2.config.settings import SandboxSettings
from a2d2.domain.environment.detection.rules import WANTED_PROGRAMS, Machine
from a2d2.domain.errors import Fault

TIMEOUT_SECONDS = 120
_known: dict[object, Machine] = {}


def program_locations(path: str) -> tuple[str, ...]:
    """Where the interpreters really are. An environment is built on them, and is of no use once they move."""
    found = (shutil.which(name, path=path) for name, arguments in WANTED_PROGRAMS.items() if arguments)
    return tuple(os.path.realpath(program) for program in found if program)


async def probe_machine(settings: SandboxSettings, path: str, hidden: Path) -> Machine:
    """Asks inside the sandbox, since a launcher's container has programs of its own."""
    key = settings, path, tuple(shutil.which(name, path=path) for name in WANTED_PROGRAMS), program_locations(path)
    if key not in _known:
        with scratch_sandbox(settings) as sandbox:
            script = "\n".join([*(_probe(name, arguments) for name, arguments in WANTED_PROGRAMS.items()), "true"])
            output = await Shell(replace(sandbox, path=path, hidden=hidden)).run(
                script, timeout_seconds=TIMEOUT_SECONDS
            )
        if output.exit_code != 0:
            raise Fault(f"The sandbox did not say which programs it has: {output.text.strip() or 'it timed out'}")
        found = re.findall(r"^has (\S+)(?:.*?(\d+(?:\.\d+)+|\d+))?", output.text, re.MULTILINE)
        _known[key] = Machine(dict(found))
    return _known[key]


def _probe(name: str, arguments: tuple[str, ...] | None) -> str:
    if arguments is None:
        return f"command -v {name} >/dev/null && echo has {name}"
    one_line = "echo \"$said\" | tr '\\n' ' ' | cut -c-200"
    return f'said=$({shlex.join([name, *arguments])} 2>&1) && echo has {name} "$({one_line})"'
