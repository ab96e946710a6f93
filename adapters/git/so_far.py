"""A task's change so far, for people to read."""

from pathlib import Path

from a2d2.adapters.git.bare import open_bare
from a2d2.adapters.git.workspace import open_workspace
from a2d2.config.home import Home
from a2d2.config.settings import Settings
from a2d2.domain.status import Status


async def diff_so_far(home: Home, settings: Settings, status: Status) -> str:
    """Of its work tree while it has one, and otherwise of its kept commit."""
    if status.workspace and Path(status.workspace).exists():
        return await open_workspace(home, settings, status.assignment).diff(status.base_commit)
    return await open_bare(home, status.assignment.ref.repository).diff(status.base_commit, status.kept)
