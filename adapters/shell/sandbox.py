"""What a command is given: its folders and its environment."""

import os
from dataclasses import dataclass
from pathlib import Path

from a2d2.adapters.shell.toolchains import rustup_home
from a2d2.config.settings import SandboxSettings
from a2d2.domain.environment.recipe import Recipe

WORKSPACE_VARIABLE = "A2D2_WORKSPACE"
SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
INHERITED = ("USER", "LOGNAME", "TZ", "JAVA_HOME", "GOROOT", "SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE")
PROXIES = ("http_proxy", "https_proxy", "no_proxy", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
UNATTENDED = {
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PAGER": "cat",
    "EDITOR": "true",
    "GIT_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_CONFIG_NOSYSTEM": "1",  # it may name a credential helper
    "PYTHONUNBUFFERED": "1",  # or a program that times out has printed nothing
}


@dataclass(frozen=True)
class Sandbox:
    settings: SandboxSettings
    folder: Path
    """The task's workspace. Commands can read all of it."""
    path: str
    hidden: Path
    """a2d2's home."""
    also_writable: tuple[Path, ...] = ()
    also_readable: tuple[Path, ...] = ()
    recipe: Recipe | None = None
    """None for a2d2's own commands, which must not find a program that the project or the model supplies."""
    packages: Path | None = None
    """The prefix that holds the recipe's packages."""
    original: Path | None = None
    """The clone that this one is a copy of. The copy shows there too, since installed tools name that path."""

    @property
    def clone(self) -> Path:
        return self.folder / "clone"

    @property
    def home(self) -> Path:
        return self.folder / "home"

    @property
    def temporary(self) -> Path:
        return self.folder / "tmp"

    @property
    def outputs(self) -> Path:
        return self.folder / "outputs"

    @property
    def program_folders(self) -> list[Path]:
        # A relative entry would let a file in the clone stand in for git.
        entries = dict.fromkeys(map(os.path.normpath, (*self.path.split(os.pathsep), *SYSTEM_PATH)))
        return [folder for folder in map(Path, entries) if folder.is_absolute()]

    def create(self) -> None:
        for folder in (self.clone, self.home, self.temporary, self.outputs):
            folder.mkdir(parents=True, exist_ok=True)

    def environment(self, *, network: bool) -> dict[str, str]:
        proxies = [name for name in PROXIES if network and "@" not in os.environ.get(name, "")]  # "@" follows a login
        return {
            **UNATTENDED,
            "LANG": "C.UTF-8",
            **({"RUSTUP_HOME": str(rustup_home())} if rustup_home().exists() else {}),
            **{name: os.environ[name] for name in (*INHERITED, *proxies, *self.settings.env) if name in os.environ},
            "HOME": str(self.home),
            "PATH": os.pathsep.join(map(str, self.program_folders)),
            "A2D2_NETWORK": "1" if network else "0",
            WORKSPACE_VARIABLE: str(self.folder),
        }
