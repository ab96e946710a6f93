"""Whether the configured sandbox works on this machine, and what to do if not."""

import asyncio
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from a2d2.adapters.programs import ensure_program
from a2d2.adapters.sandbox.output import Output
from a2d2.adapters.sandbox.sandbox import Sandbox
from a2d2.adapters.sandbox.session import StartFailed
from a2d2.adapters.sandbox.shell import Shell
from a2d2.config.home import Home
from a2d2.config.settings import SandboxSettings
from a2d2.domain.errors import Problem

APPARMOR_SWITCH = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
CONTAINER_OPTIONS = {
    # By the file that each leaves in its containers. Podman is first, since an image that Docker exported has both.
    Path("/run/.containerenv"): ("Podman", ("unmask=ALL", "label=disable")),
    Path("/.dockerenv"): ("Docker", ("seccomp=unconfined", "apparmor=unconfined", "systempaths=unconfined")),
}
PROBE = "git --version && touch reached"
TIMEOUT_SECONDS = 120  # a launcher may have an image to pull


async def check_sandbox(settings: SandboxSettings) -> None:
    """Runs a command in the sandbox, and raises a Problem with the fix if that fails."""
    if settings.kind == "bubblewrap" and sys.platform != "linux":
        raise Problem(
            "The sandbox uses bubblewrap, which only Linux has. Name a launcher, such as a container, with "
            f"`sandbox: {{kind: command, command: [...]}}`.\n{_way_out()}"
        )
    with scratch_sandbox(settings) as sandbox:
        try:
            # With network, since that needs the most of the sandbox.
            output = await Shell(sandbox).run(PROBE, timeout_seconds=TIMEOUT_SECONDS, network=True)
        except StartFailed as failure:
            output = Output(exit_code=1, head=failure.said)
        except Problem as problem:
            raise Problem(f"{problem}\n{_way_out()}") from problem
        if (sandbox.clone / "reached").exists():
            return
    said = output.text.strip() or ("it timed out" if output.exit_code is None else f"exit code {output.exit_code}")
    fix = await asyncio.to_thread(_fix, settings, said)
    raise Problem(f"Commands cannot run in the sandbox: {said}\n{fix}")


@contextmanager
def scratch_sandbox(settings: SandboxSettings) -> Iterator[Sandbox]:
    with TemporaryDirectory(prefix="a2d2-") as name:
        folder = Path(name).resolve()
        sandbox = Sandbox(settings, folder / "workspace", os.environ.get("PATH", ""), hidden=folder)
        sandbox.create()
        yield sandbox


def _fix(settings: SandboxSettings, said: str) -> str:
    if settings.kind == "command":
        return (
            "`sandbox.command` must run the arguments that follow it in {clone}, with bash and git on PATH "
            f"and {{workspace}} mounted at its own path.\n{_way_out()}"
        )
    if settings.kind == "none" or "bwrap:" not in said:
        return "Install bash and git, and put them on your PATH."
    return f"{namespace_fix()}\n{_way_out()}"


def namespace_fix() -> str:
    """What lets bubblewrap make namespaces here."""
    # Before AppArmor: a container shows its host's switch, but cannot load a profile.
    for mark, (engine, options) in CONTAINER_OPTIONS.items():
        if mark.exists():
            flags = " ".join(f"--security-opt {option}" for option in options)
            return (
                f"This {engine} container keeps bubblewrap from making namespaces. Start the container with:\n  {flags}"
            )
    if APPARMOR_SWITCH.exists() and APPARMOR_SWITCH.read_text().strip() == "1":
        program = ensure_program("bwrap").resolve()
        profile = f'abi <abi/4.0>, profile a2d2-bwrap "{program}" flags=(unconfined) {{ userns, }}'
        return (
            "AppArmor keeps bubblewrap from making namespaces. Allow it with:\n"
            f"  echo '{profile}' | sudo tee /etc/apparmor.d/a2d2-bwrap\n"
            f"  sudo apparmor_parser -r /etc/apparmor.d/a2d2-bwrap"
        )
    return "bubblewrap needs user namespaces. Allow them with `sudo sysctl user.max_user_namespaces=15000`."


def _way_out() -> str:
    return (
        f"Or put `sandbox: {{kind: none}}` in {Home.locate().settings_file}: "
        "the model's commands then run as you, with your files and your network."
    )
