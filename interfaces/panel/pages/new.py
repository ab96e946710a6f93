"""The page that files an issue from a text and starts its task."""

import asyncio
import os
from pathlib import Path

from a2d2.adapters.filing import LOCAL, destination, file_issue
from a2d2.config.bookmarks import bookmarks
from a2d2.config.home import Home
from a2d2.config.settings import Settings
from a2d2.domain.errors import Problem
from a2d2.domain.forge.new_issues import new_issue
from a2d2.domain.forge.refs import NOT_FILED, IssueRef, Repository
from a2d2.domain.task.assignment import Choices, StartRequest
from a2d2.domain.value import Value
from a2d2.interfaces.panel.addresses import UserSettings
from a2d2.interfaces.panel.pages.issue import StartForm, start
from a2d2.interfaces.panel.routing import Client, Notice, Router

router = Router()


class NewPage(Value):
    repositories: tuple[str, ...]
    """The addresses of those that have had a task, the latest first, and of the sources."""
    repository: str


class NewForm(Value):
    repository: str = ""
    """owner/repo, a repository's URL, or the path of a checkout."""
    text: str = ""
    model: str = ""


@router.page("/new", "new.html")
async def new(tasks: Client, repository: str = "") -> NewPage:
    started = sorted((status.assignment for status in await tasks.statuses()), key=lambda each: each.started_at)
    known = [*(each.ref.repository for each in reversed(started)), *(each.source for each in bookmarks(tasks.home))]
    addresses = tuple(dict.fromkeys(_address(each) for each in known if isinstance(each, Repository)))
    return NewPage(repositories=addresses, repository=repository or (addresses[0] if len(addresses) == 1 else ""))


@router.action("/new")
async def file_and_start(tasks: Client, settings: UserSettings, form: NewForm) -> Notice:
    """Files an issue and starts its task. The same text again leads to the same issue, while that is open."""
    issue = new_issue(form.text)
    repository = await asyncio.to_thread(_repository, form.repository.strip(), tasks.home, settings)
    start_request = StartRequest(
        ref=IssueRef(repository=repository, number=NOT_FILED),
        path=os.environ.get("PATH", os.defpath),
        choices=Choices(model=form.model.strip() or None),
    )
    filed = await file_issue(tasks, settings, issue, start_request)
    try:
        return await start(tasks, filed.ref, StartForm(model=form.model))
    except Problem as problem:
        raise Problem(f"{problem}\nThe issue is filed, and sending this again starts it: {filed.url}") from None


def _address(repository: Repository) -> str:
    return repository.url if repository.traits.is_checkout else f"{repository.url}/{repository}"


def _repository(named: str, home: Home, settings: Settings) -> Repository:
    if not named.startswith(("/", "~/")):
        if "/" not in named:
            raise Problem("Name the repository: owner/repo, its URL, or the full path of a checkout.")
        return destination(named, home.path, settings)
    folder = Path(named).expanduser()
    if "\0" in named or not (folder / ".git").exists():
        raise Problem(f"{named} is not a git checkout. Give the folder that holds .git.")
    return destination(LOCAL, folder, settings)
