"""Starting a home's service at login: a systemd user unit, or a launchd agent on macOS.

Both start it once and again only after a crash. So `down` stays down, and a service that a command has already started
in the background is left alone: the second one finds the home's lock taken, and ends.
"""

import os
import plistlib
import re
import subprocess
import sys
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import Literal
from xml.sax.saxutils import escape

from a2d2.adapters.network.tool_files import GO_KEYS, without_logins
from a2d2.adapters.network.user_settings import CERTIFICATES, MIRRORS
from a2d2.adapters.network.variables import NO_PROXY, PROXIES, network_variables_in
from a2d2.adapters.programs import cache_folder
from a2d2.adapters.service.logs import Log
from a2d2.adapters.service.processes import service_command
from a2d2.config.files import write_bytes
from a2d2.config.home import Home
from a2d2.config.secrets import Secrets
from a2d2.domain.errors import Problem

SYSTEMCTL_SECONDS = 30
UNWRITABLE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")

# systemd refuses a program whose path has a quote or a backslash, but takes any argument.
LAUNCHER = ("/bin/sh", "-c", 'exec "$@"', "a2d2")

UNIT = """\
[Unit]
Description=a2d2 service

[Service]
ExecStart={command}
Environment={environment}
StandardOutput=append:{log}
Restart=on-abnormal
RestartSec=1
KillMode=mixed

[Install]
WantedBy=default.target
"""


@dataclass(frozen=True)
class Systemd:
    home: Home

    @property
    def file(self) -> Path:
        folder = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config").expanduser()
        return folder / "systemd" / "user" / f"{_name(self.home)}.service"

    def is_available(self) -> bool:
        """Whether a systemd user manager runs. Containers and WSL often have systemctl without one."""
        runtime = os.environ.get("XDG_RUNTIME_DIR")
        return bool(runtime and Path(runtime, "systemd").is_dir())

    def render(self) -> bytes:
        return UNIT.format(
            command=_command_line(),
            environment=" ".join(_quote(f"{name}={value}") for name, value in _environment(self.home).items()),
            log=str(Log(self.home, "supervisor").path).replace("%", "%%"),
        ).encode()

    def is_current(self) -> bool:
        enabled = self.is_available() and _systemctl("is-enabled", self.file.name).returncode == 0
        return enabled and _command_line().encode() in self.file.read_bytes()

    def switch(self, *, on: bool) -> None:
        verb = "enable" if on else "disable"
        if self.is_available() and (reply := _systemctl(verb, self.file.name)).returncode:
            raise Problem(f"`systemctl --user {verb} {self.file.name}` failed: {reply.stderr.strip()}")


@dataclass(frozen=True)
class Launchd:
    home: Home

    @property
    def file(self) -> Path:
        return Path.home() / "Library" / "LaunchAgents" / f"{_name(self.home)}.plist"

    def is_available(self) -> bool:
        return True

    def render(self) -> bytes:
        log = str(Log(self.home, "supervisor").path)
        return plistlib.dumps(
            {
                "Label": self.file.stem,
                "ProgramArguments": service_command("serve"),
                "EnvironmentVariables": _environment(self.home),
                "RunAtLoad": True,
                "KeepAlive": {"Crashed": True},
                "StandardOutPath": log,
                "StandardErrorPath": log,
            }
        )

    def is_current(self) -> bool:
        return f">{escape(sys.executable)}<".encode() in self.file.read_bytes()

    def switch(self, *, on: bool) -> None:
        """Does nothing, since launchd loads whatever is in the folder at login."""


def autostart_state(home: Home) -> Literal["installed", "stale", "absent", "unavailable"]:
    """The state of the home's login service. A stale one is switched off, or runs another installation of a2d2."""
    manager = _manager(home)
    if not manager.is_available():
        return "unavailable"
    if not manager.file.exists():
        return "absent"
    return "installed" if manager.is_current() else "stale"


def install_autostart(home: Home) -> Path:
    """Installs the login service, which takes effect at the next login. Returns the file that it wrote."""
    manager = _manager(home)
    if not manager.is_available():
        raise Problem(
            "This session has no systemd user manager. Run this from a normal login, not through su or sudo; "
            "or have your own init system or container run: a2d2 serve"
        )
    for text in (sys.executable, *_environment(home).values()):
        if UNWRITABLE.search(text):
            raise Problem(f"{text!r} has a character that a service's file cannot hold. Use a plainer path.")
    home.create()
    home.logs.mkdir(exist_ok=True)
    secrets = Secrets(home)
    saved = network_variables_in(secrets.saved())
    for name, url in network_variables_in(os.environ).items():
        if name in PROXIES and "@" in url and name not in saved:  # it has a login, which the unit must not hold
            secrets.save(name, url)
    write_bytes(manager.file, manager.render())
    manager.switch(on=True)
    return manager.file


def uninstall_autostart(home: Home) -> Path | None:
    """Removes the login service, but leaves a running service running. Returns the file that it removed."""
    manager = _manager(home)
    if not manager.file.exists():
        return None
    manager.switch(on=False)
    manager.file.unlink()
    return manager.file


def _manager(home: Home) -> Systemd | Launchd:
    return Launchd(home) if sys.platform == "darwin" else Systemd(home)


def _name(home: Home) -> str:
    """The unit's name, which differs for each home."""
    if home.path == (Path.home() / ".a2d2").resolve():
        return "a2d2"
    return f"a2d2-{sha256(os.fsencode(home.path)).hexdigest()[:8]}"


def _environment(home: Home) -> dict[str, str]:
    """The unit's variables. They never include a key: the service reads those from the home's .env."""
    own = {"A2D2_HOME": str(home.path), "A2D2_CACHE": str(cache_folder()), "PATH": os.environ.get("PATH", os.defpath)}
    return own | _network_environment()


def _network_environment() -> dict[str, str]:
    """This shell's proxies, certificates and package mirrors, with no login. A login session has none of them."""
    shell = network_variables_in(os.environ)
    proxies = {name: shell.get(name, "") for name in (*PROXIES, NO_PROXY) if "@" not in shell.get(name, "")}
    mirrors = {name: without_logins(os.environ.get(name, "")) for name in (*MIRRORS, *GO_KEYS)}
    paths = {name: filter(None, os.environ.get(name, "").split(os.pathsep)) for name in CERTIFICATES}
    certificates = {
        name: os.pathsep.join(os.path.abspath(os.path.expanduser(path)) for path in named)  # noqa: PTH100, PTH111
        for name, named in paths.items()
    }
    return {name: " ".join(value.splitlines()) for name, value in (proxies | mirrors | certificates).items() if value}


def _command_line() -> str:
    """The unit's command line, escaped because it is the one place where systemd expands variables."""
    return " ".join(map(_quote, (*LAUNCHER, *service_command("serve")))).replace("$", "$$")


def _quote(word: str) -> str:
    """Quotes a word by systemd.syntax(7). Specifiers such as %h are expanded inside quotes too."""
    return '"' + re.sub(r'["\\]', r"\\\g<0>", word).replace("%", "%%") + '"'


def _systemctl(*arguments: str) -> subprocess.CompletedProcess[str]:
    command = ["systemctl", "--user", *arguments]
    try:
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, errors="replace", timeout=SYSTEMCTL_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Problem(f"`{' '.join(command)}` could not be run: {error}") from error
