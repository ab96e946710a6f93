"""The workspaces and cached environments that no live task uses, and whether removing one would lose anything."""

import asyncio
import time
from pathlib import Path

from a2d2.adapters.disk import size_on_disk
from a2d2.adapters.environment.cache import CacheEntry, entries, idle_packages
from a2d2.adapters.environment.packages import remove_prefix
from a2d2.adapters.git.workspace import open_workspace, remove_workspace
from a2d2.adapters.journal.journal import Journal
from a2d2.adapters.temporal.runs import Runs
from a2d2.adapters.temporal.tasks import Tasks
from a2d2.config.home import Home
from a2d2.config.loading import current_settings
from a2d2.domain.errors import NotFound, Problem
from a2d2.domain.task.status import Status
from a2d2.domain.text.lazy_text import clip
from a2d2.domain.value import Value

# Temporal's listing lags, so the workspace of a task that has just started can look like nobody's.
ORPHAN_SECONDS = 600


class Disused(Value):
    folder: Path
    ref: str | None
    """None if no known task owns it."""
    size_bytes: int
    risk: str | None
    """What removing it may lose."""


def workspace_folders(home: Home) -> list[Path]:
    return sorted(path for path in home.workspaces.glob("*") if path.is_dir() and not path.is_symlink())


async def find_disused(tasks: Tasks) -> list[Disused]:
    families: dict[str, list[Path]] = {}
    for folder in workspace_folders(tasks.home):  # before the tasks are listed, so that none is newer than the list
        families.setdefault(folder.name.partition("-")[0], []).append(folder)
    statuses = {status.assignment.id: status for status in await tasks.statuses()}
    runs, disused = Runs(tasks.home, tasks.settings), []
    for id, folders in families.items():
        if (status := statuses.get(id)) is None:
            risk = "it is from an earlier run or an unknown task, so it may hold work that was never pushed"
            disused += [await _disused(folder, None, risk) for folder in folders if _is_old(folder)]
        elif status.state.over and not await _in_use(runs, status, folders):
            for folder in folders:
                unpushed = await _unpushed(tasks, status) if folder.name == id else None
                disused.append(await _disused(folder, status.ref, unpushed))
    return disused


async def _in_use(runs: Runs, status: Status, folders: list[Path]) -> bool:
    """Whether the task still uses its folders. A finished one may be cleaning up, or in a side conversation."""
    side_conversations = filter(None, (folder.name.partition("-")[2] for folder in folders))
    workflows = (status.workflow_id, *map(status.assignment.side_workflow_id, side_conversations))
    return any([await runs.is_open(workflow) for workflow in workflows])


async def _unpushed(tasks: Tasks, status: Status) -> str | None:
    task = Journal.open(tasks.home, tasks.settings).last_task(status.workflow_id)
    pushed = task.pushed if task and task.assignment.id == status.assignment.id else None
    workspace = open_workspace(tasks.home, tasks.settings, status.assignment)
    try:
        if files := await workspace.unpushed(pushed):
            return f"it has changes that were never pushed, in {clip(', '.join(files), 200)}"
        if refs := await workspace.stashes():
            return f"it has stashed work, under {clip(', '.join(refs), 200)}"
    except NotFound:
        return None  # the clone was never finished
    except Problem as problem:
        return f"it could not be searched for unpushed work ({problem})"
    return None


async def _disused(folder: Path, ref: str | None, risk: str | None) -> Disused:
    return Disused(folder=folder, ref=ref, size_bytes=await asyncio.to_thread(size_on_disk, folder), risk=risk)


def _is_old(folder: Path) -> bool:
    return time.time() - folder.stat().st_mtime > ORPHAN_SECONDS


async def find_unused_cache(home: Home) -> list[Disused]:
    """The environments that no live task has, and the packages that none has used for a day."""
    journal = Journal.open(home, current_settings(home, None)[0])
    live = (journal.last_task(status.workflow_id) for status in journal.last_statuses() if not status.state.over)
    used = {task.environment.key for task in live if task and task.environment}
    folders = [*(entry.folder for entry in entries(home) if entry.key not in used), *idle_packages()]
    return [await _disused(folder, None, None) for folder in folders]


def remove(home: Home, folder: Path) -> bool:
    """Removes a workspace or cache folder. Returns False for an environment that is being built."""
    if folder.parent == home.environments:
        return CacheEntry(home, folder.name).remove()
    (remove_workspace if folder.parent == home.workspaces else remove_prefix)(folder)
    return True
