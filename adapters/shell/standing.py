"""The sandbox that stays up while a task works. It holds the recipe's services and the model's background commands."""

from collections.abc import Callable, Mapping

from a2d2.adapters.shell.output import Output
from a2d2.adapters.shell.processes import Process
from a2d2.adapters.shell.sandbox import NO_VARIABLES, Sandbox
from a2d2.adapters.shell.shell import Shell
from a2d2.domain.errors import Problem


class ServiceFailed(Problem):
    """A service of the recipe did not start, or did not get ready."""


class StandingSandbox:
    def __init__(self, sandbox: Sandbox) -> None:
        self._sandbox = sandbox

    @property
    def is_up(self) -> bool:
        return False

    async def run(
        self,
        command: str,
        *,
        timeout_seconds: float,
        on_start: Callable[[Process], None] | None = None,
        on_output: Callable[[bytes], None] | None = None,
        variables: Mapping[str, str] = NO_VARIABLES,
        offline: bool = False,
    ) -> Output:
        return await Shell(self._sandbox).run(
            command,
            timeout_seconds=timeout_seconds,
            on_start=on_start,
            on_output=on_output,
            variables=variables,
            long=True,
        )

    async def stop(self) -> None:
        """Returns when the services and background commands are gone."""
