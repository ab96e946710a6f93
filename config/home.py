"""Where things live in the home folder. Nothing stored names the home's own path, so it can move."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def locate(cls) -> Self:
        return cls(Path(os.environ.get("A2D2_HOME") or "~/.a2d2").expanduser().resolve())

    def create(self) -> None:
        """Makes the home, readable only by the user, since it holds transcripts and keys."""
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)

    @property
    def settings_file(self) -> Path:
        return self.path / "config.yaml"

    @property
    def secrets_file(self) -> Path:
        return self.path / ".env"

    @property
    def sources_file(self) -> Path:
        """The repositories and Projects that were added in the panel."""
        return self.path / "sources.json"

    @property
    def journal_file(self) -> Path:
        return self.path / "journal.db"

    @property
    def temporal_file(self) -> Path:
        return self.path / "temporal.db"

    @property
    def temporal_version_file(self) -> Path:
        """The version of the server that last opened `temporal_file`."""
        return self.path / "temporal.version"

    @property
    def machine_file(self) -> Path:
        return self.path / "machine"

    @property
    def run(self) -> Path:
        """Locks, ports and process IDs of the service. Worthless once it stops."""
        return self.path / "run"

    @property
    def logs(self) -> Path:
        return self.path / "logs"

    @property
    def projects(self) -> Path:
        """The record of each repository's project folder, and that folder itself if it has no checkout."""
        return self.path / "projects"

    @property
    def repositories(self) -> Path:
        """One bare repository per forge repository."""
        return self.path / "repositories"

    @property
    def workspaces(self) -> Path:
        """One folder per task, with its clone."""
        return self.path / "workspaces"

    @property
    def environments(self) -> Path:
        """The cache of built environments. Any of them can be built again."""
        return self.path / "environments"
