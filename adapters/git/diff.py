"""A task's change so far, for people to read."""

import asyncio
from pathlib import Path

from a2d2.adapters.git.bare import open_bare
from a2d2.adapters.git.workspace import open_workspace
from a2d2.adapters.journal.checkpoints import Checkpoints
from a2d2.adapters.journal.journal import Journal
from a2d2.config.home import Home
from a2d2.config.settings import Settings
from a2d2.domain.task.status import Status


async def diff_so_far(home: Home, settings: Settings, status: Status) -> str:
    """The task's diff: of its work tree if this machine has that, else of its checkpoint or its kept commit."""
    if status.workspace and Path(status.workspace).exists():
        return await open_workspace(home, settings, status.assignment).diff(status.base_commit)
    if status.assignment.movable:
        checkpoint = await asyncio.to_thread(Checkpoints(Journal.open(home, settings), status.assignment.id).latest)
        return checkpoint.patch if checkpoint else ""
    return await open_bare(home, status.assignment.ref.repository).diff(status.base_commit, status.kept)
