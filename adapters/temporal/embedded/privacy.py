"""Decides whether the embedded server gets a network of its own. It has no login, so nothing else keeps others out."""

import subprocess
import sys

from a2d2.adapters.programs import ensure_program
from a2d2.adapters.service.processes import service_command
from a2d2.config.home import Home
from a2d2.config.settings import TemporalSettings
from a2d2.domain.errors import Problem

OPEN_SERVER = "Any user of this machine can command your tasks, as `temporal.accept_open_server` allows."


def launcher_command() -> list[str]:
    return service_command(str(ensure_program("bwrap")), module="a2d2.adapters.temporal.embedded.launcher")


def why_not_private() -> str | None:
    """Tries to make such a network. Returns what prevents it, with the fix if there is one."""
    if sys.platform != "linux":
        return "that takes a network namespace, which only Linux has."
    try:
        trial = subprocess.run(launcher_command(), stdin=subprocess.DEVNULL, capture_output=True)
    except Problem as problem:
        return str(problem)
    if not trial.returncode:
        return None
    from a2d2.adapters.sandbox.check import namespace_fix  # slow to import

    said = trial.stderr.decode(errors="replace").strip().removeprefix("Error: ")
    return f"{said}\n{namespace_fix()}" if "bwrap:" in said else said


def must_be_open(home: Home, settings: TemporalSettings) -> bool:
    """Whether the server has to listen where every user reaches it. Raises unless the settings accept that."""
    cause = why_not_private()
    if cause and not settings.accept_open_server:
        raise Problem(
            f"The embedded Temporal server cannot be kept from this machine's other users: {cause}\n"
            f"Or, in {home.settings_file}, name a cluster of your own in `temporal.address`.\n"
            "Or, if nobody else uses this machine, put `temporal: {accept_open_server: true}` there: "
            "any user of it can then command your tasks, with your token and keys."
        )
    return cause is not None
