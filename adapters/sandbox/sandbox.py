"""What a command is given: its folders and its environment."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType

from a2d2.adapters.sandbox.toolchains import rustup_home
from a2d2.config.settings import SandboxSettings
from a2d2.domain.environment.recipe import Recipe

WORKSPACE_VARIABLE = "A2D2_WORKSPACE"
SYSTEM_PATH = ("/usr/local/bin", "/usr/bin", "/bin")
INHERITED = ("USER", "LOGNAME", "TZ", "JAVA_HOME", "GOROOT")
FIXED_FOLDER = Path("/workspace")
NO_VARIABLES: Mapping[str, str] = MappingProxyType({})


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
    def reports(self) -> Path:
        """Where a check may write JUnit XML. Commands can write here, so follow no link in it."""
        return self.folder / "reports"

    @property
    def is_bubblewrap(self) -> bool:
        return self.settings.kind == "bubblewrap"

    @property
    def fixed_paths(self) -> bool:
        """Whether commands see every clone and home at the same path, as cached builds with absolute paths need."""
        return self.is_bubblewrap

    @property
    def clone_inside(self) -> Path:
        return self._inside(self.clone)

    @property
    def home_inside(self) -> Path:
        return self._inside(self.home)

    @property
    def reports_inside(self) -> Path:
        return self._inside(self.reports)

    @property
    def temporary_inside(self) -> Path:
        return Path("/tmp") if self.fixed_paths else self.temporary

    def _inside(self, folder: Path) -> Path:
        return FIXED_FOLDER / folder.name if self.fixed_paths else folder

    @property
    def program_folders(self) -> list[Path]:
        # A relative entry would let a file in the clone stand in for git.
        entries = dict.fromkeys(map(os.path.normpath, (*self.path.split(os.pathsep), *SYSTEM_PATH)))
        return [folder for folder in map(Path, entries) if folder.is_absolute()]

    def create(self) -> None:
        for folder in (self.clone, self.home, self.temporary, self.outputs, self.reports):
            folder.mkdir(parents=True, exist_ok=True)

    def environment(self, *, network: bool) -> dict[str, str]:
        """A command's variables. None is like TERM, NO_COLOR or PAGER, which change tests' results."""
        return {
            "GIT_CONFIG_NOSYSTEM": "1",  # it may name a credential helper
            "LANG": "C.UTF-8",
            **({"RUSTUP_HOME": str(rustup_home())} if rustup_home().exists() else {}),
            **{name: os.environ[name] for name in (*INHERITED, *self.settings.env) if name in os.environ},
            "HOME": str(self.home_inside),
            "PATH": os.pathsep.join(map(str, self.program_folders)),
            "A2D2_NETWORK": "1" if network else "0",
            WORKSPACE_VARIABLE: str(self.folder),
        }
