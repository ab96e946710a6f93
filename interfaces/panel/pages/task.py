"""The task page: its stages, its open review, its transcript and its diff."""

import asyncio
from contextlib import suppress
from urllib.parse import quote

from pydantic import PositiveInt

from a2d2.adapters.focus import Reading
from a2d2.adapters.forges.local.issue_file import FRONT_MATTER
from a2d2.adapters.git.diff import diff_so_far
from a2d2.adapters.journal.journal import Journal, Outline
from a2d2.adapters.service.record import ServiceInfo
from a2d2.adapters.temporal.embedded.ui import IN_PANEL
from a2d2.adapters.temporal.tasks import Refused, Tasks
from a2d2.config.loading import settings_of
from a2d2.config.secrets import Secrets
from a2d2.domain.documents.handoff_file import END, START
from a2d2.domain.environment.setup_log import SetupLog
from a2d2.domain.task.advice import Suggestion
from a2d2.domain.task.assignment import Choices
from a2d2.domain.task.budgets import Budget
from a2d2.domain.task.status import Status
from a2d2.domain.value import Value
from a2d2.interfaces.panel.routing import PublicStatus, Router, Service
from a2d2.interfaces.panel.task.address import TASK, Addressed
from a2d2.interfaces.panel.task.focus import focus_stacks
from a2d2.interfaces.panel.task.gauges import ContextGauge, Pulse, gauge, pulse
from a2d2.interfaces.panel.task.participants import (
    Participant,
    RoadStage,
    conversations_of,
    recipe_participant,
    route_of,
    side_replies_of,
    stops,
)
from a2d2.interfaces.panel.task.patch import FilePatch, parse_patch
from a2d2.interfaces.panel.task.setup import Setup, setup_of
from a2d2.interfaces.panel.task.transcript import Stretch, read_stretch

router = Router()


class TaskPage(Value):
    task: PublicStatus
    budget: Budget
    under_review: str | None
    road: tuple[RoadStage, ...]
    stages: tuple[str, ...]
    pulse: Pulse
    moves: tuple[Suggestion, ...] = ()
    """As `a2d2 next --moves` lists them. There are none before the first conversation, or once the task is over."""
    gauge: ContextGauge
    has_begun: bool
    """Whether its first conversation has begun. Until then there is no change, and there may be no clone."""
    setup: Setup | None
    recipe_conversation: Participant | None
    conversations: tuple[Participant, ...]
    side_replies: tuple[Participant, ...]
    latest_conversation: str
    """The conversation shown by default."""
    focus: Reading
    transcript: Stretch
    temporal_url: str | None


class Diff(Value):
    files: tuple[FilePatch, ...]


@router.page(TASK, "task/page.html", live=True)
async def task(
    address: Addressed, service: Service, conversation: str | None = None, before: PositiveInt | None = None
) -> TaskPage:
    """Shows a task, with the end of its latest conversation, or of another, or the part `before` a position."""
    status = await address.status()
    text = await address.tasks.under_review(status, status.review) if status.review else None
    log = await address.tasks.setup_log(status)
    page = await asyncio.to_thread(_gather, address.tasks, service, status, text, log, conversation, before)
    with suppress(Refused):
        return page.but(moves=tuple(await address.tasks.moves(status)))
    return page


@router.page(f"{TASK}/diff", "task/diff.html")
async def diff(address: Addressed) -> Diff:
    """The change so far, against the base."""
    patch = await diff_so_far(address.tasks.home, address.tasks.settings, await address.status())
    return Diff(files=tuple(parse_patch(patch)))


def _gather(
    tasks: Tasks,
    service: ServiceInfo,
    status: Status,
    text: str | None,
    log: SetupLog,
    name: str | None,
    before: int | None,
) -> TaskPage:
    journal, assignment, talk = Journal.open(tasks.home, tasks.settings), status.assignment, status.conversation
    settings, secrets = settings_of(tasks.home, assignment.ref.repository), Secrets(tasks.home)
    saved, route = journal.last_task(status.workflow_id), route_of(talk.role, talk.model, settings, secrets)
    choices = saved.choices if saved else Choices()
    prefix = assignment.conversation_id("")
    outlines = {id.removeprefix(prefix): each for id, each in journal.outlines(assignment.id).items()}
    has_begun = talk.number > 1 or outlines.get("1", Outline()).length > 0
    setting_up = bool(status.doing) and not has_begun
    recipe = recipe_participant(outlines, setting_up=setting_up)
    latest = recipe.name if recipe and not has_begun else str(talk.number)
    name = name or latest
    history = f"/namespaces/{quote(service.namespace)}/workflows/{quote(status.workflow_id, safe='')}"
    return TaskPage(
        task=status,
        budget=settings.budget.chosen(choices),
        under_review=text and FRONT_MATTER.sub("", text).replace(START, "").replace(END, ""),
        road=stops(status, choices, settings, secrets),
        stages=tuple(stage.name for stage in settings.stages),
        pulse=pulse(status, journal.last_call(assignment.id)),
        gauge=gauge(talk.context_tokens, route.context_window if route else None, settings.panel),
        has_begun=has_begun,
        setup=setup_of(log, under_way=setting_up),
        recipe_conversation=recipe,
        conversations=conversations_of(status, outlines),
        side_replies=side_replies_of(outlines),
        latest_conversation=latest,
        focus=focus_stacks(tasks.home, status).read(talk.id),
        transcript=read_stretch(journal, prefix + name, name, outlines.get(name, Outline()).length, before),
        temporal_url=IN_PANEL + history if service.temporal_ui and not service.temporal_is_open else None,
    )
