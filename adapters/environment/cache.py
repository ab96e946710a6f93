"""The cache of built environments: one folder for each, which no task can write to."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from a2d2.adapters.disk import size_on_disk
from a2d2.adapters.environment.packages import installed_prefixes, last_used, remove_prefix
from a2d2.adapters.git.workspace import remove_workspace
from a2d2.adapters.service.locks import unless_busy
from a2d2.config.files import read_if_present, write_text
from a2d2.config.home import Home
from a2d2.domain.environment.checks import CheckResult

BYTES_PER_GB = 10**9
PACKAGES_IN_USE_SECONDS = 24 * 3600
"""Commands run straight from the packages' folder, so one that was used lately is never removed to make room."""
RESULT_LIMIT_BYTES = 50_000_000
RESULTS_KEPT = 200
"""For each environment. Those used longest ago go first."""


@dataclass(frozen=True)
class CacheEntry:
    """One environment's folder. It is whole once it has its mark."""

    home: Home
    key: str

    @property
    def folder(self) -> Path:
        return self.home.environments / self.key

    @property
    def build_folder(self) -> Path:
        """The workspace in which set-up ran."""
        return self.folder / "build"

    @property
    def made_file(self) -> Path:
        """Lists the untracked paths that set-up left in the clone, each ended by NUL."""
        return self.folder / "made"

    @property
    def edited_file(self) -> Path:
        """Lists the tracked files that set-up changed: the ID of the original, then the path, each ended by NUL."""
        return self.folder / "edited"

    @property
    def lock_name(self) -> str:
        return f"environment-{self.key}"

    @property
    def is_built(self) -> bool:
        return self._mark.exists()

    @property
    def size_bytes(self) -> int:
        built = read_if_present(self._mark)
        return int(built) + size_on_disk(self._results) if built else size_on_disk(self.folder)

    def mark_built(self) -> None:
        write_text(self._mark, str(size_on_disk(self.folder)))

    def mark_used(self) -> None:
        with suppress(FileNotFoundError):
            os.utime(self.folder)

    def result(self, name: str) -> CheckResult | None:
        saved = read_if_present(self._results / name, RESULT_LIMIT_BYTES)
        with suppress(FileNotFoundError):
            os.utime(self._results / name)
        return CheckResult.model_validate_json(saved) if saved else None

    def save_result(self, name: str, result: CheckResult) -> None:
        write_text(self._results / name, result.model_dump_json())
        with suppress(FileNotFoundError):  # another check is saving its result, and will do this too
            for old in sorted(self._results.iterdir(), key=os.path.getmtime)[:-RESULTS_KEPT]:
                old.unlink()

    def forget_result(self, name: str) -> None:
        (self._results / name).unlink(missing_ok=True)

    def remove(self) -> bool:
        """Returns False, and leaves it, if it is being built."""
        with unless_busy(self.home, self.lock_name) as free:
            if free:
                self._mark.unlink(missing_ok=True)  # first, so that a copy under way finds out
                remove_workspace(self.folder)
            return free

    @property
    def _results(self) -> Path:
        return self.folder / "checks"

    @property
    def _mark(self) -> Path:
        return self.folder / "built"


def entries(home: Home) -> list[CacheEntry]:
    """The one that was used longest ago comes first."""
    return [CacheEntry(home, folder.name) for folder in sorted(home.environments.glob("*/"), key=os.path.getmtime)]


def idle_packages() -> list[Path]:
    return [prefix for prefix in installed_prefixes() if time.time() - last_used(prefix) > PACKAGES_IN_USE_SECONDS]


def make_room(home: Home, limit_gb: float, *, keep: str) -> None:
    """Removes idle packages, then the environments used longest ago, until the rest is within the limit."""
    packages = {prefix: size_on_disk(prefix) for prefix in idle_packages()}
    sizes = {entry: entry.size_bytes for entry in entries(home)}
    excess = sum(packages.values()) + sum(sizes.values()) - limit_gb * BYTES_PER_GB
    for prefix, size in packages.items():
        if excess > 0:
            remove_prefix(prefix)
            excess -= size
    for entry, size in sizes.items():
        if excess > 0 and entry.key != keep and entry.remove():
            excess -= size
