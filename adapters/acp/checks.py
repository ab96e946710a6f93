"""Whether an external agent can be started. Nothing here imports the optional packages."""

import os
import shutil
from importlib.util import find_spec

from a2d2.adapters.models.routes import Route
from a2d2.config.settings import SandboxSettings
from a2d2.domain.errors import Problem


def check_agent(route: Route, sandbox: SandboxSettings, path: str) -> None:
    """Raises if the route is an external agent's that cannot start. `path` is the PATH of the task's commands."""
    if not route.provider.external:
        return
    if not (find_spec("acp") and find_spec("mcp")):
        raise Problem(
            f"`{route.name}` is an external agent, which needs the `agents` extra. "
            "Install a2d2[agents], then run: a2d2 restart"
        )
    program = route.provider.command[0]
    # A launcher brings programs of its own.
    if sandbox.kind != "command" and not shutil.which(program, path=f"{path}{os.pathsep}{os.defpath}"):
        fix = f"Install it, or correct `providers.{route.provider_name}.command`."
        fix = f"Install it with: {route.provider.install}" if route.provider.install else fix
        raise Problem(f"`{route.name}` runs `{program}`, which is not on the PATH. {fix}")
