"""The demo's temporary home and checkout. They are removed at the end, with every process that ran in them."""

import asyncio
import os
import shutil
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from a2d2.adapters.git.host import run_git
from a2d2.adapters.sandbox.processes import kill_marked
from a2d2.adapters.sandbox.sandbox import WORKSPACE_VARIABLE
from a2d2.adapters.service.control import stop_service
from a2d2.adapters.service.processes import end
from a2d2.config.files import write_text
from a2d2.config.home import Home
from a2d2.domain.errors import Problem
from a2d2.domain.text.yaml_io import render_yaml

SAMPLE = Path(__file__).with_name("sample")
CHECK = "python3 -m unittest"
INTERRUPTS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)

# The user's hooks, signing and templates are for their own repositories.
PLAIN_GIT = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


@dataclass(frozen=True)
class Scratch:
    home: Home
    checkout: Path

    def populate(self, settings: dict[str, Any]) -> None:
        self.home.create()
        write_text(
            self.home.settings_file,
            render_yaml(settings | {"workspace": {"check": CHECK}, "watch": {"poll_seconds": 0.5}}),
        )
        self.checkout.mkdir()
        for file in filter(Path.is_file, SAMPLE.iterdir()):
            shutil.copyfile(file, self.checkout / file.name)
        self.git("init", "--initial-branch=main")
        self.git("config", "user.name", "a2d2 demo")
        self.git("config", "user.email", "demo@localhost")
        self.git("add", ".")
        self.git("commit", "--message=Share a bill among friends")

    def git(self, *arguments: str) -> str:
        reply = asyncio.run(run_git("-C", self.checkout, *arguments, env=PLAIN_GIT))
        if reply.exit_code:
            raise Problem(f"`git {arguments[0]}` failed in the demo's repository: {reply.complaint}")
        return reply.text


@contextmanager
def scratch() -> Iterator[Scratch]:
    """Yields the temporary folder. SIGTERM and SIGHUP then count as Ctrl-C, so that clean-up always runs."""
    for number in INTERRUPTS:
        signal.signal(number, signal.default_int_handler)
    with TemporaryDirectory(prefix="a2d2-demo-") as name:
        folder = Path(name).resolve()
        home = Home(folder / "home")
        try:
            yield Scratch(home, folder / "bills")
        finally:
            for number in INTERRUPTS:
                signal.signal(number, signal.SIG_IGN)
            _end_processes(home)


def _end_processes(home: Home) -> None:
    # A supervisor that is still starting has no lock yet by which to find it.
    for child in psutil.Process().children():
        end(child, grace_seconds=0)  # nothing that it holds is worth saving
    stop_service(home)
    # Outside a sandbox, a killed worker's command lives on until the next worker kills it.
    for workspace in home.workspaces.glob("*"):
        kill_marked(WORKSPACE_VARIABLE, str(workspace))
