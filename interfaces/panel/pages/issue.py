"""The issue page: its text, its task's acceptance criteria, and the form that starts the task."""

import asyncio
import os
from contextlib import suppress
from typing import Annotated

from fastapi import Depends

from a2d2.adapters.documents import Documents
from a2d2.adapters.forges.factory import open_forge
from a2d2.adapters.temporal.tasks import Tasks
from a2d2.config.home import Home
from a2d2.config.loading import current_settings
from a2d2.config.projects import has_checkout, project_folder
from a2d2.config.secrets import Secrets
from a2d2.domain.errors import Problem
from a2d2.domain.forge.issues import Issue
from a2d2.domain.forge.refs import IssueRef
from a2d2.domain.task.assignment import Choices, StartRequest, document_id
from a2d2.domain.task.stages import Role
from a2d2.domain.value import Value
from a2d2.interfaces.panel.addresses import UserSettings, repository_named
from a2d2.interfaces.panel.rendering import task_url
from a2d2.interfaces.panel.routing import Client, Notice, PublicStatus, Router
from a2d2.interfaces.panel.task.participants import route_of

ISSUE = "/issues/{host}/{owner}/{repository}/{number}"

router = Router()


class Work(Value):
    task: PublicStatus
    subtasks: dict[int, "Work"]
    """The subtasks that have started, by their issues' numbers."""


class Setup(Value):
    """What a task would start with."""

    folder: str
    is_checkout: bool
    models: dict[Role, str | None]
    done_before: bool
    """Whether the project's task document says that the issue is done, perhaps on another machine."""
    fault: str | None
    """What is wrong with the settings, in which case no task starts."""


class IssuePage(Value):
    ref: IssueRef
    issue: Issue
    work: Work | None = None
    setup: Setup


class StartForm(Value):
    model: str = ""
    """The model for every role. Left empty, the settings decide."""
    again: bool = False


async def _ref(host: str, owner: str, repository: str, number: int, settings: UserSettings) -> IssueRef:
    return IssueRef(repository=repository_named(f"{host}/{owner}/{repository}", settings), number=number)


Ref = Annotated[IssueRef, Depends(_ref)]


async def _as_opened(tasks: Client, ref: Ref, settings: UserSettings) -> IssuePage:
    """Reads the issue. As a dependency, it runs once per open page and not at every update."""
    async with open_forge(ref.repository, settings, Secrets(tasks.home)) as forge:
        found = await forge.issue(ref.number)
    return IssuePage(ref=ref, issue=found, setup=await asyncio.to_thread(_setup, tasks.home, ref))


@router.page(ISSUE, "issue.html", live=True)
async def issue(tasks: Client, opened: Annotated[IssuePage, Depends(_as_opened)]) -> IssuePage:
    return opened.but(work=await _work(tasks, opened.ref))


@router.action(f"{ISSUE}/start")
async def start(tasks: Client, ref: Ref, form: StartForm) -> Notice:
    """Starts the task, with the PATH that the service was started with."""
    path, choices = os.environ.get("PATH", os.defpath), Choices(model=form.model.strip() or None)
    started = await tasks.start(StartRequest(ref=ref, path=path, choices=choices, again=form.again))
    if not started.created:
        text = f"{ref} has this task already, so no other was started."
        return Notice(text=text, progress="failed", location=task_url(started.status))
    text = "\n".join([f"{ref} is started.", *started.warnings])
    return Notice(text=text, progress="accepted" if started.warnings else "done", location=task_url(started.status))


async def _work(tasks: Tasks, ref: IssueRef, above: tuple[int, ...] = ()) -> Work | None:
    if ref.number in above or (status := await tasks.find(ref)) is None:
        return None
    above = (*above, ref.number)
    parts = {each.number: await _work(tasks, ref.but(number=each.number), above) for each in status.subtasks}
    return Work(task=status, subtasks={number: work for number, work in parts.items() if work})


def _setup(home: Home, ref: IssueRef) -> Setup:
    folder = project_folder(home, ref.repository)
    settings, fault = current_settings(home, folder)
    routes = {stage.role: route_of(stage.role, None, settings, Secrets(home)) for stage in settings.stages}
    document = None
    with suppress(Problem):  # a start says what is wrong with it
        document = Documents(folder).read_task(document_id(ref))
    return Setup(
        folder=str(folder),
        is_checkout=has_checkout(home, ref.repository),
        models={role: route.name if route else None for role, route in routes.items()},
        done_before=document is not None and document.state == "done",
        fault=fault,
    )
