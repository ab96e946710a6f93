"""The issue page: its text and comments, its task's acceptance criteria, and the form that starts the task."""

import asyncio
import os
from contextlib import suppress
from datetime import datetime
from typing import Annotated

from fastapi import Depends, Response

from a2d2.adapters.documents import Documents
from a2d2.adapters.forges.browsing import Browser
from a2d2.adapters.forges.factory import open_forge
from a2d2.adapters.forges.forge import Forge
from a2d2.adapters.forges.http.markers import unmarked
from a2d2.adapters.images import BadImage, prepare_image
from a2d2.adapters.temporal.tasks import Tasks
from a2d2.config.home import Home
from a2d2.config.loading import current_settings
from a2d2.config.projects import has_checkout, project_folder
from a2d2.config.secrets import Secrets
from a2d2.domain.errors import NotFound, Problem
from a2d2.domain.forge.issues import Comment, Issue
from a2d2.domain.forge.refs import IssueRef
from a2d2.domain.forge.sources import Listed
from a2d2.domain.images import MAX_PER_TEXT
from a2d2.domain.task.assignment import Choices, StartRequest, document_id
from a2d2.domain.task.stages import Role
from a2d2.domain.text.image_links import images_in_markdown
from a2d2.domain.text.sanitize_input import strip_hidden
from a2d2.domain.value import Value
from a2d2.interfaces.panel.addresses import UserSettings, repository_named
from a2d2.interfaces.panel.pages.images import image_response
from a2d2.interfaces.panel.rendering import task_url
from a2d2.interfaces.panel.routing import Client, Notice, PublicStatus, Router
from a2d2.interfaces.panel.task.participants import route_of

ISSUE = "/issues/{host}/{owner}/{repository}/{number}"
COMMENTS_SHOWN = 30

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


class ShownComment(Value):
    id: int
    author: str
    created_at: datetime
    text: str
    is_heard: bool
    """Whether its author's comments reach the model. No other comment's images are fetched."""
    images: tuple[str, ...]


class SubIssue(Value):
    listed: Listed
    task: PublicStatus | None = None


class IssuePage(Value):
    ref: IssueRef
    issue: Issue
    images: tuple[str, ...] = ()
    comments: tuple[ShownComment, ...] = ()
    """The latest that people wrote."""
    earlier_comments: int = 0
    sub_issues: tuple[SubIssue, ...] = ()
    """Those that are linked on the forge. On Gitea, the issues that this one depends on."""
    sub_issues_trouble: str | None = None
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
        found = await forge.issue(ref.number, or_pull=True)
        comments = [each for each in await forge.comments(ref.number) if each.by_person]
        latest = tuple([await _shown(forge, found, each) for each in comments[-COMMENTS_SHOWN:]])
    page = IssuePage(
        ref=ref,
        issue=found.but(body=unmarked(found.body)),
        images=_images_of(found),
        comments=latest,
        earlier_comments=len(comments) - len(latest),
        setup=await asyncio.to_thread(_setup, tasks.home, ref),
    )
    try:
        linked = await Browser(settings, Secrets(tasks.home)).sub_issues(ref)
    except Problem as problem:
        return page.but(sub_issues_trouble=str(problem))
    return page.but(sub_issues=tuple(SubIssue(listed=each) for each in linked))


async def _shown(forge: Forge, issue: Issue, comment: Comment) -> ShownComment:
    is_heard = await _is_heard(forge, issue, comment)
    return ShownComment(
        id=comment.id,
        author=comment.author,
        created_at=comment.created_at,
        text=strip_hidden(comment.body),
        is_heard=is_heard,
        images=_images_of(comment) if is_heard else (),
    )


async def _is_heard(forge: Forge, issue: Issue, comment: Comment) -> bool:
    return comment.is_heard(issue, await forge.standing(comment))


def _images_of(written: Issue | Comment) -> tuple[str, ...]:
    return tuple([*images_in_markdown(strip_hidden(written.body)), *written.attached][:MAX_PER_TEXT])


@router.get(f"{ISSUE}/images/{{index}}", include_in_schema=False)
async def image(tasks: Client, ref: Ref, settings: UserSettings, index: int, comment: int | None = None) -> Response:
    """Serves an image of the issue or of a comment, as the model would get it. It is not stored."""
    async with open_forge(ref.repository, settings, Secrets(tasks.home)) as forge:
        found = await forge.issue(ref.number, or_pull=True)
        texts: list[Issue | Comment] = [found]
        if comment is not None:
            named = [each for each in await forge.comments(ref.number) if each.id == comment]
            texts = [each for each in named if await _is_heard(forge, found, each)]
        if not texts or not 0 <= index < len(addresses := _images_of(texts[0])):
            raise NotFound("The issue has no such image.")
        try:
            data = await forge.image(addresses[index], texts[0].origin)
            return image_response(await asyncio.to_thread(prepare_image, data))
        except BadImage as fault:
            raise Problem(f"This image cannot be shown: {fault}.") from None


@router.page(ISSUE, "issue.html", live=True)
async def issue(tasks: Client, opened: Annotated[IssuePage, Depends(_as_opened)]) -> IssuePage:
    statuses = {status.workflow_id: status for status in await tasks.statuses()} if opened.sub_issues else {}
    sub_issues = tuple(each.but(task=statuses.get(each.listed.ref.workflow_id)) for each in opened.sub_issues)
    return opened.but(work=await _work(tasks, opened.ref), sub_issues=sub_issues)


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
